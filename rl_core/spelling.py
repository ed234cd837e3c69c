"""When two spellings are one name, though they differ in case or in characters unseen."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rl_core.wording import listed

#: Soft hyphen, zero-width spaces and joiners, marks of writing direction, and the byte order mark.
INVISIBLE = "".join(
    chr(code)
    for first, last in (
        *((0xAD, 0xAD), (0x61C, 0x61C), (0x180E, 0x180E), (0x200B, 0x200F), (0x202A, 0x202E)),
        *((0x2060, 0x2064), (0x2066, 0x2069), (0xFEFF, 0xFEFF)),
    )
    for code in range(first, last + 1)
)
#: All that is trimmed from the ends of a cell. U+3000 is the last of Unicode's spaces.
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + INVISIBLE

_VARIATION_SELECTORS = range(0xFE00, 0xFE10)


def tidied(text: str) -> str:
    """Trimmed, and with each accent joined to its letter, which macOS writes apart."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def alike_names_note(names: Iterable[str], what: str = "models") -> list[str]:
    spellings: dict[str, list[str]] = {}
    for name in sorted(names):
        letters = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        visible = "".join(c for c in letters if c != " " and _is_seen(c))
        spellings.setdefault(visible, []).append(name)
    alike = [" / ".join(map(_revealed, group)) for group in spellings.values() if len(group) > 1]
    note = f"Names that differ only in case, spacing, encoding or a dot count as different {what}"
    return [f"{note}: {listed(alike)}."] if alike else []


def _is_seen(character: str) -> bool:
    return character.isprintable() and ord(character) not in _VARIATION_SELECTORS


def _revealed(name: str) -> str:
    return "".join(c if _is_seen(c) else f"<U+{ord(c):04X}>" for c in name)


@lru_cache(maxsize=20_000)
def column_key(name: str) -> str:
    """`Total Reward`, `total-reward` and ` total_reward ` are all `total_reward`."""
    return re.sub(r"[\s_\-]+", "_", tidied(name).casefold()).strip("_")
