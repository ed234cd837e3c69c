import numpy as np
import pytest

from rl_core.curves.run import history


def kept(steps, leading=None):
    past = history(np.array(steps, float), leading and np.array(leading, bool))
    return past.pattern, past.current.tolist()


def test_a_resume_replaces_the_records_from_its_step_on_and_keeps_them_aside():
    past = history(np.array([1.0, 2, 3, 4, 3, 4, 5]))
    series = past.series(np.arange(7.0), np.ones(7, bool))
    assert series.y.tolist() == [0, 1, 4, 5, 6]
    assert [old.y.tolist() for old in series.replaced] == [[2, 3]]
    assert [(each.reached, each.at) for each in past.restarts] == [(4, 3)]


def test_records_beyond_where_the_resumed_run_has_got_to_are_replaced_too():
    assert kept([1, 2, 3, 4, 5, 2]) == ("resumed", [0, 5])


def test_a_second_resume_can_go_back_past_the_first():
    assert kept([1, 2, 3, 4, 3, 4, 5, 2, 3]) == ("resumed", [0, 7, 8])


def test_a_resume_whose_first_step_is_off_the_grid_is_one_all_the_same():
    assert kept([10, 20, 30, 11, 20, 30, 40]) == ("resumed", [0, 3, 4, 5, 6])


def test_records_out_of_order_are_sorted():
    assert kept([2, 1, 4, 3]) == ("out_of_order", [1, 0, 3, 2])


@pytest.mark.parametrize(
    ("steps", "overlap"),
    [
        ([*range(0, 500, 10), *range(203, 400, 10)], (490, 203)),
        ([*range(0, 90, 10), *range(50, 500, 10), *range(203, 600, 10)], (490, 203)),
        ([*range(0, 500, 10), *range(200, 400, 10)], None),  # A resume.
        ([*range(500, 900, 10), *range(0, 500, 10)], None),  # Two halves, swapped.
        ([*range(0, 500, 10), 203, *range(500, 900, 10)], None),  # One late record.
        ([*range(500, 0, -10)], None),
    ],
)
def test_a_second_pass_on_other_steps_is_told_from_late_records(steps, overlap):
    found = history(np.array(steps, float)).overlap
    assert (found and (found.reached, found.at)) == overlap


def test_neighbours_that_share_a_step_are_all_kept():
    assert kept([1, 1, 2, 2]) == ("in_order", [0, 1, 2, 3])


def test_a_late_evaluation_replaces_nothing():
    assert kept([1, 2, 3, 1, 4], [1, 1, 1, 0, 1])[1] == [0, 3, 1, 2, 4]


def test_a_line_written_just_before_the_first_resumed_reward_is_new():
    assert kept([1, 2, 3, 2, 2], [1, 1, 1, 0, 1]) == ("resumed", [0, 3, 4])


@pytest.mark.parametrize(
    ("steps", "pattern"),
    [
        ([*range(50)] * 3, "several_runs"),
        ([*range(50), *range(50), *range(20)], "several_runs"),
        ([step for i in range(50) for step in (i + 5, i)], "several_workers"),
        ([20 * b + i for b in range(5) for _ in range(2) for i in range(20)], "several_workers"),
    ],
)
def test_steps_that_look_like_several_runs_or_workers_are_all_kept(steps, pattern):
    found, rows = kept(steps)
    assert (found, len(rows)) == (pattern, len(steps))
