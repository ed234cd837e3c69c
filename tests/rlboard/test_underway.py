import threading

import pytest

from rl_core.progress import listening, stepping
from rlboard.engine.workers import underway, working


def told(project="p", **more):
    lines = underway(project, longer_than=0, **more)
    return [(line.partition(",")[0], line.partition("so far")[2]) for line in lines]


def test_a_page_is_told_the_share_done_until_the_work_ends():
    with working("p", "Ranking"):
        seen = [told() for _ in stepping("bootstrap", range(4))]
        assert told("another project") == told(only="Reading") == []
        assert underway("p", longer_than=3600) == []
    assert seen == [[("Ranking", f": bootstrap {share}%")] for share in (0, 25, 50, 75)]
    assert told() == []


def test_work_that_fails_is_no_longer_told_of():
    with pytest.raises(ZeroDivisionError), working("p", "Ranking"):
        raise ZeroDivisionError
    assert told() == []


def test_work_within_work_is_one_line_and_a_terminal_still_hears_it():
    heard = []
    with listening(heard.append), working("p", "Ranking"), working("p", "Auditing"):
        seen = [told() for _ in stepping("audit", "ab")]
    assert seen[1] == [("Ranking", ": audit 50%")]
    assert heard == [("audit 0%",), ("audit 50%",), ()]


def test_a_thread_that_waits_for_the_answer_does_not_hide_its_progress():
    seen = []

    def compute():
        with working("p", "Ranking"):
            seen.extend(told() for _ in stepping("bootstrap", "ab"))

    with working("p", "Ranking"):
        thread = threading.Thread(target=compute)
        thread.start()
        thread.join()
    assert seen[1] == [("Ranking", ": bootstrap 50%")]
