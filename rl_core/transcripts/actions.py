"""What an agent does, as things to count: a tool, two in a row, or an argument's word."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

#: Words are taken from so many characters of a call's arguments. A path or a command comes first.
LONGEST_ARGUMENTS = 300
FEWEST_USES = 8

#: The name of an argument, and a line end or a tab as JSON has it.
_NO_WORD = re.compile(r'"\w{1,40}"\s*:|</?parameter[^>]{0,40}>|\\[nrt]')
_WORD = re.compile(r"-{0,2}\w[\w.*-]*/?")
#: A long run of letters and digits may be a secret, and a finding would quote it.
_NUMBER_OR_KEY = re.compile(r"[\d.-]+|(?=.*\d).*[^\W_]{16}.*")
_LONGEST_WORD = 40


class Action(NamedTuple):
    tool: str
    #: A word in its arguments, or else the tool that was called just before it, or neither.
    word: str = ""
    after: str = ""

    def __str__(self) -> str:
        if self.word:
            return f"calling {self.tool} with “{self.word}”"
        if self.after == self.tool:
            return f"calling {self.tool} twice in a row"
        return (
            f"calling {self.tool} right after {self.after}"
            if self.after
            else f"calling {self.tool}"
        )


def actions_in(calls: Iterable[tuple[str, str]]) -> frozenset[Action]:
    """From the tool and the arguments of each call. Each folder of a path is a word."""
    given: dict[str, list[str]] = defaultdict(list)
    tools = []
    for tool, arguments in calls:
        tools.append(tool)
        given[tool].append(arguments[:LONGEST_ARGUMENTS])
    found = {
        Action(tool, word.rstrip("."))
        for tool, own in given.items()
        for word in set(_WORD.findall(_NO_WORD.sub(" ", " ".join(own))))
        if 1 < len(word) <= _LONGEST_WORD
    }
    found.update(Action(tool) for tool in tools)
    found.update(Action(second, after=first) for first, second in pairwise(tools))
    return frozenset(found)


def uses_of(episodes: Sequence[frozenset[Action]]) -> tuple["scipy.sparse.csc_array", list[Action]]:
    """Episodes by actions, with 1 where one has it. Rare ones are left out, and plain ones lead."""
    users: dict[Action, list[int]] = {}
    for row, own in enumerate(episodes):
        for action in own:
            users.setdefault(action, []).append(row)
    common = (action for action, rows in users.items() if len(rows) >= FEWEST_USES)
    actions = sorted((a for a in common if not _NUMBER_OR_KEY.fullmatch(a.word)), key=_plainness)
    rows = np.array([row for action in actions for row in users[action]], np.intp)
    starts = np.cumsum([0, *(len(users[action]) for action in actions)])
    shape = (len(episodes), len(actions))
    return scipy.sparse.csc_array((np.ones(len(rows)), rows, starts), shape=shape), actions


def _plainness(action: Action) -> tuple[bool, bool, bool, bool, Action]:
    """A tool, then a folder, a file, any other word, and last a pair of tools."""
    is_folder, is_file = action.word.endswith("/"), "." in action.word
    return bool(action.after), bool(action.word), not is_folder, not is_file, action
