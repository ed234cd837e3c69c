import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlboard.engine.cache import Memo
from tests.serving import eventually


def test_twenty_viewers_cost_one_computation_for_each_version():
    memo, computed = Memo(), []
    with ThreadPoolExecutor(20) as viewers:
        for version in "12":
            list(
                viewers.map(lambda v: memo.get("key", v, lambda: computed.append(v)), version * 20)
            )
    assert computed == ["1", "2"]


def test_slow_work_runs_behind_the_last_result():
    memo, finish = Memo(slow_seconds=0), threading.Event()
    assert memo.get_without_waiting("key", "1", lambda: "old") == "old"

    def slow():
        finish.wait()
        return "new"

    assert memo.get_without_waiting("key", "2", slow) == "old"
    finish.set()
    assert eventually(lambda: memo.get_without_waiting("key", "2", slow) == "new")


def test_a_mistake_is_kept_until_the_data_changes():
    memo = Memo()
    for compute in (lambda: int("one"), lambda: 1):
        with pytest.raises(ValueError, match="one"):
            memo.get("key", "1", compute)
    assert memo.get("key", "2", lambda: 1) == 1
