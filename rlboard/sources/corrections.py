"""Changes to a dataset that came to light after its version was last seen to move.

They are facts about a database, so all projects of the process share them.
"""

import threading
from collections import Counter

from rlboard.questions.base import Entry

_by_home: Counter[str] = Counter()
_lock = threading.Lock()


def outdate(entry: Entry) -> None:
    """Every answer that read it is worked out again when next asked for."""
    with _lock:
        _by_home[entry.home] += 1


def corrections_to(entry: Entry) -> int:
    return _by_home[entry.home]


def all_corrections() -> int:
    with _lock:
        return _by_home.total()
