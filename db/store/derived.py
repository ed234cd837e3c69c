"""What is worked out from a dataset's records: typed columns, summaries and pair counts.

The chunks stay the source of truth. A blob whose stamp or checksum is wrong is simply not there.
"""

import zlib
from collections.abc import Mapping, Sequence

from sqlalchemy import Engine, bindparam, delete, insert, select

from db.store.connect import reading, writing
from db.store.files import FileRecord
from db.store.schema import derived, files

_LARGEST_BYTES = 256 << 20
_LOAD = select(derived.c.checksum, derived.c.data).filter_by(
    file_id=bindparam("file"), name=bindparam("name"), stamp=bindparam("stamp")
)


def load(store: Engine, first: FileRecord, stamp: str, name: str) -> bytes | None:
    """`first` is the dataset's first file."""
    with reading(store) as connection:
        row = connection.execute(_LOAD, {"file": first.id, "name": name, "stamp": stamp}).first()
    is_sound = row and isinstance(row.data, bytes) and zlib.crc32(row.data) == row.checksum
    return row.data if row and is_sound else None


def save(
    store: Engine, sources: Sequence[FileRecord], stamp: str, blobs: Mapping[str, bytes]
) -> None:
    """Drops those with another stamp. Nothing is saved if one of the files has changed since."""
    first = sources[0]
    rows = [
        {
            "file_id": first.id,
            "name": name,
            "stamp": stamp,
            "checksum": zlib.crc32(data),
            "data": data,
        }
        for name, data in blobs.items()
        if len(data) <= _LARGEST_BYTES
    ]
    wanted = {(record.id, record.revision) for record in sources}
    homes = files.c.home.in_({record.home for record in sources})
    now = select(files.c.id, files.c.revision).filter_by(project_id=first.project_id).where(homes)
    with writing(store, lock=first.project_id) as connection:
        if rows and wanted <= set(map(tuple, connection.execute(now))):
            own = derived.c.file_id == first.id
            connection.execute(delete(derived).where(own, derived.c.stamp != stamp))
            for name in blobs.keys() & set(connection.scalars(select(derived.c.name).where(own))):
                connection.execute(delete(derived).where(own, derived.c.name == name))
            connection.execute(insert(derived), rows)
