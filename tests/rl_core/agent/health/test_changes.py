import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from rl_core.agent.changepoints import (
    RANKS,
    RATES,
    _oddest,
    change_points,
    lasting_fall,
    threshold,
    without_retries,
)
from rl_core.agent.changes import _SUCCESS, _latest_spell, tool_changes, tool_history
from tests.agent_calls import START, calls_of, retrying, stretches

RATES_OF_TEN = np.array([0.99, 0.98, 0.97, 0.95, 0.95, 0.9, 0.9, 0.85, 0.8, 0.6])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def changes(values, test=RATES):
    """Whether one of ten tools is seen to change, in either direction."""
    bar = threshold(len(values), 10)
    return len(change_points(values.astype(float), np.arange(len(values)), test, bar)) > 2


@pytest.mark.slow
@pytest.mark.parametrize(("history", "least"), [(50, 0.95), (200, 0.99), (2000, 0.99)])
def test_a_fall_from_95_to_20_percent_is_flagged_within_20_calls(rng, history, least):
    runs = [stretches(rng, (history, 0.95), (20, 0.2)) for _ in range(300)]
    share = np.mean([any(changes(run[: history + n]) for n in range(20, 2, -1)) for run in runs])
    print(f"{history} calls before: {share:.1%}")
    assert share >= least


@pytest.mark.slow
def test_a_steady_workload_of_ten_tools_raises_at_most_5_percent_false_alarms(rng):
    def alarm():
        tool = rng.integers(10, size=2000)
        calls = calls_of(
            rng.random(2000) < RATES_OF_TEN[tool],
            tool.astype(str),
            rng.lognormal(5, 1, 2000),
            np.arange(2000) // 4,
        )
        return bool(tool_changes(calls))

    alarms = sum(alarm() for _ in range(60))
    print(f"{alarms} of 60")
    assert alarms <= 3


@pytest.mark.slow
def test_false_regressions_stay_under_5_percent_when_looked_for_after_every_failure(rng):
    def alarm(rate):
        successes = rng.random(200) < rate
        return any(changes(successes[: n + 1]) for n in np.flatnonzero(~successes) if n >= 7)

    alarms = sum(any(map(alarm, RATES_OF_TEN)) for _ in range(100))
    print(f"{alarms} of 100")
    assert alarms <= 5


@pytest.mark.slow
def test_false_slowdowns_stay_under_5_percent_when_looked_for_every_five_calls(rng):
    def alarm():
        times = rng.lognormal(5, 1, 150)
        return any(changes(times[:n], RANKS) for n in range(10, 151, 5))

    alarms = sum(any(alarm() for _ in range(10)) for _ in range(20))
    print(f"{alarms} of 20")
    assert alarms <= 1


def test_sessions_that_retry_a_failing_call_are_no_regression(rng):
    def alarm():
        stuck = rng.random(150) < 0.05
        sizes = np.where(stuck, rng.integers(4, 12, 150), 1)
        return bool(
            tool_changes(calls_of(~stuck.repeat(sizes), session=np.arange(150).repeat(sizes)))
        )

    alarms = sum(alarm() for _ in range(100))
    print(f"{alarms} of 100 with retries")
    assert alarms <= 5


def test_an_outage_is_found_although_its_sessions_retry():
    sessions = [*range(200), *np.arange(200, 207).repeat(3)]
    (found,) = tool_changes(calls_of([True] * 200 + [False] * 21, session=sessions))
    assert (found.at, found.calls) == (201, 21)


@pytest.mark.parametrize("session", [None, "default", np.arange(220) // 5])
def test_a_regression_says_since_when_and_by_how_much(session):
    successes = ([True] * 10 + [False] + [True] * 9) * 10 + [False, False, False, True, False] * 4
    (found,) = tool_changes(calls_of(successes, session=session))
    assert (found.kind, found.tool, found.severity) == ("tool_regression", "t", "critical")
    assert (found.before, found.after, found.calls) == (0.95, 0.2, 20)
    assert (found.since, found.until) == ("2026-01-01T03:20:00", None)


def test_without_times_a_regression_is_dated_by_its_call():
    (found,) = tool_changes(calls_of([True] * 100 + [False] * 20, created_at=pd.NaT))
    assert (found.since, "since call 101" in found.message) == (None, True)


def test_calls_that_were_logged_late_count_at_their_time():
    (found,) = tool_changes(calls_of([True] * 100 + [False] * 20).iloc[::-1])
    assert (found.before, found.after) == (1, 0)


def test_a_tool_that_has_recovered_says_so(rng):
    for _ in range(30):
        (found,) = tool_changes(calls_of(stretches(rng, (300, 0.95), (40, 0.2), (60, 0.95))))
        assert (found.severity, "has recovered" in found.message) == ("info", True)
        assert (found.at, found.recovered_at) == pytest.approx((301, 341), abs=15)


def test_a_short_outage_in_a_long_log_is_found(rng):
    (found,) = tool_changes(calls_of(stretches(rng, (9000, 0.95), (25, 0), (9000, 0.95))))
    assert (found.at, found.recovered_at) == pytest.approx((9001, 9026), abs=3)


def test_three_good_calls_are_not_yet_a_recovery(rng):
    (found,) = tool_changes(calls_of(stretches(rng, (300, 0.95), (40, 0.2), (3, 1))))
    assert found.is_ongoing


def test_a_tool_that_breaks_again_is_dated_from_the_second_time():
    (found,) = tool_changes(calls_of(([True] * 200 + [False] * 30) * 2))
    assert (found.at, found.is_ongoing) == (431, True)


def test_a_tool_that_got_better_or_faster_is_no_finding(rng):
    times = rng.lognormal(np.repeat([7, 5], 200), 0.3)
    assert tool_changes(calls_of(stretches(rng, (200, 0.4), (200, 0.98)), ms=times)) == ()


def test_a_slowdown_gives_the_median_before_and_after(rng):
    times = rng.lognormal(np.log([200] * 200 + [800] * 30), 0.3)
    (found,) = tool_changes(calls_of([True] * 230, ms=times))
    assert (found.kind, found.at) == ("tool_slowdown", pytest.approx(201, abs=3))
    assert (found.before, found.after) == pytest.approx((200, 800), rel=0.15)


def test_a_slow_slide_is_a_slowdown_and_a_few_spikes_are_not(rng):
    noise = rng.lognormal(5, 0.1, 2000)
    (found,) = tool_changes(calls_of([True] * 2000, ms=noise * np.linspace(1, 2.5, 2000)))
    assert (found.kind, found.is_ongoing) == ("tool_slowdown", True)
    noise[-3:] *= 100
    assert tool_changes(calls_of([True] * 2000, ms=noise)) == ()


def test_the_history_marks_the_change_and_no_point_blurs_it():
    calls = calls_of([True] * 103 + [False] * 24)
    history = tool_history(calls, "t", tool_changes(calls))
    assert {bucket.success_rate for bucket in history.buckets} == {0, 1}
    assert sum(bucket.calls for bucket in history.buckets) == 127
    assert history.marks[0].start == (START + pd.Timedelta(minutes=103)).isoformat()


@pytest.mark.slow
@pytest.mark.parametrize("test", [RATES, RANKS], ids=["rates", "ranks"])
def test_the_oddest_stretch_is_the_one_that_trying_every_cut_finds(test):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(6, 400))
        level = np.where(abs(np.arange(n) - rng.integers(n)) < rng.integers(n), 0.5, 0.9)
        values = rng.binomial(1 if test is RATES else 4, level).astype(float)
        scores = test.scores(values)
        if test is RANKS:
            assert scores == pytest.approx((rankdata(values) - (n + 1) / 2) * 12**0.5 / n)
        assert _oddest(scores, test)[2] == pytest.approx(oddest_by_hand(scores, test), abs=1e-9)


def oddest_by_hand(scores, test):
    n, sums = len(scores), np.r_[0, np.cumsum(scores)]

    def best(spans):
        ratios = [(test.ratio(sums[b] - sums[a], b - a, sums[n], n), a, b) for a, b in spans]
        return max(ratios, key=lambda one: one[0], default=(-9, 0, 0))

    tail = best((a, n) for a in range(3, n - 2))[0]
    widths = [2**power for power in range(3, 9)]
    _, start, stop = best((a, a + w) for w in widths for a in range(3, n - 2 - w, w // 2))
    reach = 2 * (stop - start)
    _, start, stop = best((a, stop) for a in range(max(3, start - reach), stop - 2))
    window = best((start, b) for b in range(start + 3, min(n - 3, stop + reach) + 1))[0]
    return window if window > tail + 2 else tail


def test_a_retry_is_left_out_whether_it_fails_or_succeeds():
    sessions = np.array([1, 2, 3, 4, 5, 6, 6, 7, 6, 7, 6, -1])
    successes = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 0, 1])
    assert without_retries(successes, sessions).tolist() == [0, 1, 2, 3, 4, 5, 7, 11]


def test_two_threads_find_the_changes_that_one_does(rng, monkeypatch):
    tools = rng.choice(list("abcd"), 4000)
    late = np.arange(4000) > 2000
    calls = pd.DataFrame(
        {
            "tool_name": tools,
            "session_id": np.arange(4000).astype(str),
            "success": rng.random(4000) < np.where(late & (tools == "b"), 0.5, 0.95),
            "execution_time_ms": rng.lognormal(5 + (late & (tools == "d")), 0.3),
            "created_at": pd.date_range(START, periods=4000, freq="min"),
        }
    )
    found = tool_changes(calls)
    assert [(f.kind, f.tool) for f in found] == [("tool_regression", "b"), ("tool_slowdown", "d")]


def among_ten(rng, successes, sessions=None):
    """With nine other tools that never fail. By default a session has four calls."""
    tools = rng.permutation(np.repeat(np.arange(10), len(successes)))
    worked, session = np.ones(len(tools), bool), np.arange(len(tools)) // 4
    worked[tools == 0] = successes
    if sessions is not None:
        session[tools == 0] = sessions
    return calls_of(worked, tools.astype(str), session=session)


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "least"), [(0.8, 0.1), (0.75, 0.3), (0.65, 0.8), (0.5, 0.97)])
def test_a_moderate_fall_from_94_percent_is_found_among_ten_tools(rng, rate, least):
    logs = (among_ten(rng, stretches(rng, (90, 0.94), (100, rate))) for _ in range(300))
    share = np.mean([any(found.is_ongoing for found in tool_changes(log)) for log in logs])
    print(f"to {rate:.0%}: {share:.0%}")
    assert share >= least


@pytest.mark.slow
@pytest.mark.parametrize(("calls", "every"), [(200, 1), (2000, 20)])
def test_ten_steady_tools_raise_at_most_5_percent_false_alarms_by_either_test(rng, calls, every):
    def alarm(rate):
        successes, sessions = (rng.random(calls) < rate).astype(float), np.arange(calls)
        looks = [n + 1 for n in np.flatnonzero(successes == 0)[::every] if n >= 7]
        return any(
            lasting_fall(successes[:n], sessions[:n], 10) or changes(successes[:n]) for n in looks
        )

    alarms = sum(any(map(alarm, RATES_OF_TEN)) for _ in range(200))
    print(f"{calls} calls each: {alarms} of 200")
    assert alarms <= 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "tries", "again", "least"),
    [(90, 3, None, 0.8), (400, 3, None, 0.95), (400, 2, 1.0, 0.95), (400, 2, 0.0, 0.95)],
)
def test_a_fall_to_65_percent_is_found_although_failed_calls_are_retried(
    rng, before, tries, again, least
):
    parts = (before, 0.94), (100, 0.65)
    logs = (among_ten(rng, *retrying(rng, *parts, tries=tries, again=again)) for _ in range(100))
    share = np.mean([any(found.is_ongoing for found in tool_changes(log)) for log in logs])
    print(f"{before} calls before, {tries} tries, retries work at {again}: {share:.0%}")
    assert share >= least


@pytest.mark.slow
def test_steady_tools_that_are_retried_raise_at_most_5_percent_alarms_under_repeated_looks(rng):
    def alarm(rate, again):
        successes, sessions = retrying(rng, (300, rate), tries=6, again=again)
        calls = successes.astype(float), sessions
        ends = np.flatnonzero(~successes)[1::3] + 1
        spells = (_latest_spell(*(c[:n] for c in calls), _SUCCESS, 10, int) for n in ends[ends > 8])
        return any(spell and spell.next is None for spell in spells)

    chances = [None, 0.0, 0.3, 0.6, 1.0] * 2
    alarms = sum(any(map(alarm, RATES_OF_TEN, rng.permutation(chances))) for _ in range(100))
    print(f"{alarms} of 100 with retries")
    assert alarms <= 5
