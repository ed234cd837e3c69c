"""What the words and codes in a winner column mean, where they are not a model's name."""

import re
from collections.abc import Mapping

from arena.battles import LOSS, TIE, WIN
from db.decoding.cells import BLANKS
from db.decoding.numerals import parse_number
from db.errors import InputError
from db.readers.battles.layout import Columns, Layout, in_usual_order
from rl_core.columns import column_key
from rl_core.wording import listed

_TIES = (
    *("tie", "tied", "draw", "equal", "same", "=", "a=b", "b=a", "both", "neither"),
    *("both_bad", "bothbad", "both_good", "tie_bothbad", "tie_both_bad", "bothbad_vote", "tievote"),
    *("tie_inconsistent", "both_are_bad", "both_are_good", "both_equal", "1/2_1/2", "½_½"),
)
_NOUNS = ("", "model", "model_", "response_", "answer_", "assistant_", "side_")
_A_AHEAD, _B_AHEAD = ("a>b", "a>>b", "b<a", "b<<a"), ("b>a", "b>>a", "a<b", "a<<b")
#: Only beside white and black: elsewhere, 1-0 is one score among many.
_CHESS = {"white": "1_0", "black": "0_1"}
_FIRST = (*(noun + "a" for noun in _NOUNS), "left", "leftvote", "first", *_A_AHEAD)
_SECOND = (*(noun + "b" for noun in _NOUNS), "right", "rightvote", "second", *_B_AHEAD)
_TRUTH = ("true", "false", "yes", "no")


def keyword(cell: str) -> str:
    """One spelling for `Model A`, `[[A]]` and `A wins`, and for `1`, `1.0` and `1,0`."""
    if (number := parse_number(cell.replace(",", "."))) is not None:
        return f"{number + 0:.15g}"
    if cell.casefold() == "[[c]]":  # MT-Bench's prompt asks for it. A bare C could be anything.
        return "tie"
    key = column_key(re.sub(r"[\[\]()]", " ", cell))
    return re.sub(r"_(wins?|won|(is_)?better)$|_(?=[<>=])|(?<=[<>=])_", "", key)


def meanings(layout: Layout, chosen: Columns, unnamed: Mapping[str, int]) -> dict[str, float]:
    """Keywords as outcomes. `unnamed` counts the verdicts, as keywords, that name neither side."""
    known = dict.fromkeys(_TIES, TIE)
    if chosen.tie is not None:
        known[keyword(chosen.tie)] = TIE
    if chosen.a_wins is None:
        return _side_words(layout, unnamed) | known
    known = {"0.5": TIE, **known, keyword(chosen.a_wins): WIN}
    if chosen.b_wins is not None:
        return known | {keyword(chosen.b_wins): LOSS}
    others = [key for key in unnamed if key not in known and key not in BLANKS]
    if is_code(keyword(chosen.a_wins)):
        others = [key for key in others if is_code(key)]
    if len(others) > 1:
        raise InputError(
            f"besides {chosen.a_wins}, the {layout.verdict[0]} column holds {some(others)}. Say "
            f"which means that {layout.b} won with --b-wins, and which is a tie with --tie."
        )
    return known | dict.fromkeys(others, LOSS)


def is_code(key: str) -> bool:
    return key in _TRUTH or (key != "nan" and parse_number(key) is not None)


def some(keys: list[str]) -> str:
    return listed([key[:30] for key in sorted(keys)], 6)


def _side_words(layout: Layout, unnamed: Mapping[str, int]) -> dict[str, float]:
    first = WIN if in_usual_order(layout.a, layout.b) else LOSS
    words = dict.fromkeys(_FIRST, first) | dict.fromkeys(_SECOND, 1 - first)
    a, b = keyword(layout.a), keyword(layout.b)
    # Beside model_1 and model_2, the verdicts 1 and 2 are plain; with a 0 among them they are not.
    numbered = {key for key in unnamed if is_code(key)} == {"1", "2"}
    for own, other, outcome in ((a, b, WIN), (b, a, LOSS)):
        for word in _words(own) - _words(other):
            if numbered or not is_code(word):
                words[word] = outcome
            if word in _CHESS:
                words[_CHESS[word]] = outcome
            if word in ("home", "away"):
                words |= {word[0]: outcome, "d": TIE}
    return words | {a: WIN, b: LOSS}


def _words(column: str) -> set[str]:
    return set(re.findall(r"\d+|[^\W\d_]+", column))
