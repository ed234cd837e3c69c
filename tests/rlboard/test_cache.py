import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from db.errors import StoreError
from rlboard.engine.cache import Cache, NotReady, at_once

MIB = 1 << 20


def test_twenty_viewers_cost_one_computation_for_each_version():
    cache, computed = Cache(), []
    with ThreadPoolExecutor(20) as viewers:
        for version in "12":
            ask = lambda v: cache.get("key", v, lambda: computed.append(v))  # noqa: E731
            list(viewers.map(ask, version * 20))
    assert computed == ["1", "2"]


def test_a_mistake_is_kept_until_the_data_changes():
    cache = Cache()
    for compute in (lambda: int("one"), lambda: 1):
        with pytest.raises(ValueError, match="one"):
            cache.get("key", "1", compute)
    assert cache.get("key", "2", lambda: 1) == 1


def test_at_once_gives_the_last_result_while_a_worker_computes_the_next():
    cache, finish = Cache(), threading.Event()
    with at_once():
        with pytest.raises(NotReady):
            cache.get("key", "1", lambda: "old")
        cache.workers.wait()
        assert cache.get("key", "2", lambda: finish.wait() and "new") == "old"
        finish.set()
        cache.workers.wait()
        assert cache.get("key", "2", pytest.fail) == "new"


def test_a_workers_failure_is_raised_to_the_viewer_and_the_work_is_tried_again():
    def fail():
        raise StoreError("away")

    cache = Cache()
    with at_once():
        for compute, raised in ((fail, NotReady), (fail, StoreError), (lambda: 1, NotReady)):
            with pytest.raises(raised):
                cache.get("key", "1", compute)
            cache.workers.wait()
        assert cache.get("key", "1", fail) == 1


def test_it_holds_no_more_bytes_than_it_may_and_keeps_what_is_in_use():
    cache = Cache(10 * MIB)
    for key in range(40):
        cache.get(key, "", lambda: {"values": [np.zeros(MIB // 8)]})
        cache.get(0, "", pytest.fail)
    assert [key for key in range(40) if cache.peek(key)] == [0, *range(32, 40)]


def test_an_array_that_several_results_share_counts_once():
    cache, shared = Cache(), np.zeros(MIB)
    for key in range(5):
        cache.get(key, "", lambda: (shared,))
    assert shared.nbytes < cache.size < shared.nbytes + MIB
