"""Gzip, within the limit on what it unpacks to."""

import gzip
import io
import zlib
from pathlib import Path

from db.decoding import limits
from db.errors import InputError

MAGIC = b"\x1f\x8b"
_BLOCK, _KEPT_UNMEASURED = limits.MIB, 256 * limits.MIB


def gunzip(path: Path, data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            blocks, size = [], 0
            # A large file is measured first, so that refusing it takes little memory.
            while block := file.read(_BLOCK):
                size += len(block)
                limits.check_size(path, size, limits.GZIP_BYTES, "unpacked, it is")
                if size <= _KEPT_UNMEASURED:
                    blocks.append(block)
            if size <= _KEPT_UNMEASURED:
                return b"".join(blocks)
            blocks.clear()
            file.seek(0)
            return file.read(size)
    except EOFError:
        cause = "stops early: it was cut off or is being written"
    except (zlib.error, OSError) as error:
        cause = f"is damaged ({error})"
    raise InputError(f"{path}: the gzip data {cause}.")
