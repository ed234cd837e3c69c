import threading

import pytest

from rl_core.progress import ahead


def test_items_that_are_made_ahead_keep_their_order():
    assert list(ahead(iter(range(100)))) == list(range(100))
    assert list(ahead(iter(()))) == []


def test_the_next_item_is_made_while_the_caller_holds_one():
    made = threading.Event()

    def items():
        yield "first"
        made.set()
        yield "second"

    coming = ahead(items())
    assert next(coming) == "first"
    assert made.wait(30)


def test_an_error_reaches_the_caller_after_the_items_before_it():
    coming = ahead(map(int, ["1", "2", "x"]))
    assert [next(coming), next(coming)] == [1, 2]
    with pytest.raises(ValueError, match="'x'"):
        next(coming)
