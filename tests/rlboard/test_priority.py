"""Background threads give way to a page, on a clock that the test turns."""

import threading
from types import SimpleNamespace

import pytest

from rlboard import priority


class Clock(threading.Condition):
    """Stands for the time, and for the waiting, which only moves it on."""

    now = worked = paused = 0.0

    def wait_for(self, predicate, timeout):
        self.now += timeout
        self.paused += timeout

    def pause_after(self, seconds):
        before = self.paused
        self.now += seconds
        self.worked += seconds
        priority.give_way()
        return self.paused - before


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    times = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.worked)
    monkeypatch.setattr(priority, "time", times)
    monkeypatch.setattr(priority, "_drawn", clock)
    monkeypatch.setattr(priority, "_pages", {})
    monkeypatch.setattr(priority, "_background", threading.local())
    return clock


def test_only_a_background_thread_pauses_and_only_while_a_page_is_drawn(clock):
    with priority.drawing():
        assert clock.pause_after(0.01) == 0
        priority.be_background()
        assert clock.pause_after(0.01) == pytest.approx(0.03)
    assert clock.pause_after(0.01) == 0


def test_a_pause_is_earned_by_work_so_that_no_thread_starves(clock):
    priority.be_background()
    with priority.drawing():
        pauses = [clock.pause_after(seconds) for seconds in (0.1, 0, 0.002)]
    assert pauses == pytest.approx([0.2, 0, 0.006])


def test_a_page_that_is_stuck_or_failed_holds_up_nobody(clock):
    priority.be_background()
    with priority.drawing():
        assert clock.pause_after(0.6) == 0
    with pytest.raises(ValueError, match="no such run"), priority.drawing():
        raise ValueError("no such run")
    assert clock.pause_after(0.01) == 0
