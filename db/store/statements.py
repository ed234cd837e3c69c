"""The corrections that the store keeps for a file, by where they came from."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from db.decoding.corrections import NO_CORRECTIONS, Corrections

if TYPE_CHECKING:
    from db.store.files import FileRecord

#: A page or an import, whose word is kept for good; the flags that a server was started with; and
#: `rlboard.toml`. An earlier one wins.
Whose = Literal["said", "flags", "file"]
SAID: Whose = "said"


def statement(record: "FileRecord", whose: Whose) -> Corrections:
    kept = dict(record.kept(whose))
    if not kept:
        return NO_CORRECTIONS
    origin, is_loose = kept.pop("origin", ""), kept.pop("is_loose", False)
    return replace(Corrections.of(kept, origin), is_loose=is_loose)


def corrections_of(record: "FileRecord") -> Corrections:
    """All that is in force."""
    if not record.mapping:
        return NO_CORRECTIONS
    return statement(record, SAID).over(statement(record, "flags")).over(statement(record, "file"))


def stating(record: "FileRecord", whose: Whose, corrections: Corrections) -> "FileRecord":
    """With these in place of what the same source said before."""
    kept = corrections.as_dict()
    if corrections:
        about = {"origin": corrections.origin, "is_loose": corrections.is_loose}
        kept |= {key: own for key, own in about.items() if own}
    return record.keeping(whose, kept)
