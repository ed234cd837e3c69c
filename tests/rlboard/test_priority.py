"""Background threads give way to a page, on a clock that the test turns."""

import threading
from types import SimpleNamespace

import pytest

from rl_core.progress import at_breaks, with_breaks
from rlboard.engine import workers


class Clock(threading.Condition):
    """Stands for the time, and for the waiting, which only moves it on."""

    now = worked = paused = 0.0

    def wait_for(self, predicate, timeout):
        if not predicate():
            self.sleep(timeout)

    def sleep(self, seconds):
        self.now += seconds
        self.paused += seconds

    def pause_after(self, seconds):
        before = self.paused
        self.now += seconds
        self.worked += seconds
        workers.give_way()
        return self.paused - before


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    times = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.worked)
    times.sleep = clock.sleep
    monkeypatch.setattr(workers, "time", times)
    monkeypatch.setattr(workers, "_sending_until", -1)
    monkeypatch.setattr(workers, "_drawn", clock)
    monkeypatch.setattr(workers, "_pages", {})
    monkeypatch.setattr(workers, "_background", threading.local())
    token = at_breaks.set(lambda: None)
    yield clock
    at_breaks.reset(token)


def test_only_a_background_thread_pauses_and_only_while_a_page_is_drawn(clock):
    with workers.drawing():
        assert clock.pause_after(0.01) == 0
        workers.be_background()
        assert clock.pause_after(0.01) == pytest.approx(0.03)
    assert clock.pause_after(0.01) == 0


def test_a_pause_is_earned_by_work_so_that_no_thread_starves(clock):
    workers.be_background()
    with workers.drawing():
        pauses = [clock.pause_after(seconds) for seconds in (0.1, 0, 0.002)]
    assert pauses == pytest.approx([0.2, 0, 0.006])


def test_a_post_waits_for_a_page_but_not_for_long(clock):
    workers.after_pages()
    assert clock.paused == 0
    with workers.drawing():
        workers.after_pages()
    assert clock.paused == pytest.approx(0.2)


def test_background_work_stays_paused_after_a_part_of_a_page_is_drawn(clock):
    workers.be_background()
    with workers.drawing():
        with workers.drawing():
            pass
        assert clock.pause_after(0.01) == pytest.approx(0.03)


def test_a_page_that_is_stuck_or_failed_holds_up_nobody(clock):
    workers.be_background()
    with workers.drawing():
        assert clock.pause_after(0.6) == 0
    with pytest.raises(ValueError, match="no such run"), workers.drawing():
        raise ValueError("no such run")
    assert clock.pause_after(0.01) == 0


def test_background_work_waits_until_the_last_of_a_page_is_sent(clock):
    workers.be_background()
    clock.pause_after(0.05)
    workers.sending()
    assert clock.pause_after(0.003) == pytest.approx(0.005)
    assert clock.pause_after(0.003) == 0


def test_a_loop_with_breaks_gives_way_before_each_item(clock):
    workers.be_background()
    with workers.drawing():
        for _ in with_breaks("abc"):
            clock.worked += 0.001
    assert clock.paused == pytest.approx(0.006)
