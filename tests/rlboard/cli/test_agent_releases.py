"""Which releases are compared, and when a gate may pass."""

import numpy as np
import pandas as pd
import pytest

from rlboard import RLService
from rlboard.kinds.agent.questions import CompareReleases, GroupErrors, Period, SummariseAgent
from rlboard.kinds.project.overview import MorningOverview
from tests.agent_calls import START

GATE = ("--fail-on", "release_regression")


def served(*stretches, words=("success", "failure")):
    """A session a minute. A stretch is a length, and the releases that take turns in it."""
    turns = [turns[n % len(turns)] for length, *turns in stretches for n in range(length)]
    frame = pd.DataFrame(turns, columns=["release", "rate"])
    count = frame.groupby("release").cumcount()
    is_solved = (count * 37 % 100) < 100 * frame.pop("rate")
    return frame.assign(
        session_id=frame.index,
        tool_name="search",
        success=True,
        outcome=np.where(is_solved, *words),
        created_at=START + pd.to_timedelta(frame.index, "min"),
    )


@pytest.fixture
def write(tmp_path):
    def written(frame, name="calls"):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        return tmp_path / f"{name}.csv"

    return written


GOOD, BAD, FAIR = ("1.9", 0.95), ("1.10", 0.5), ("1.11", 0.7)
CANARY = [*[GOOD] * 19, BAD]


@pytest.mark.parametrize(
    ("stretches", "code", "compared"),
    [
        ([(200, GOOD), (200, BAD), (30, GOOD)], 0, ("1.9", "1.10")),
        ([(200, GOOD), (200, BAD), (5, GOOD)], 1, ("1.9", "1.10")),
        ([(200, GOOD), (200, BAD), (100, GOOD), (30, BAD)], 1, ("1.9", "1.10")),
        ([(200, GOOD), (100, BAD), (200, GOOD), (100, BAD), (30, GOOD)], 0, ("1.9", "1.10")),
        ([(200, GOOD), (200, BAD), (100, GOOD), (200, FAIR)], 1, ("1.9", "1.11")),
        ([(200, GOOD), (200, BAD), (200, FAIR)], 0, ("1.10", "1.11")),
        ([(200, GOOD), (200, BAD), (200, FAIR), (50, BAD)], 1, ("1.9", "1.10")),
        ([(1000, *CANARY), (25, GOOD)], 1, ("1.9", "1.10")),
        ([(1000, *CANARY), (60, GOOD)], 0, ("1.9", "1.10")),
        ([(1000, *CANARY), (1000, *CANARY[:10], FAIR)], 1, ("1.9", "1.11")),
        ([(400, BAD, GOOD)], 1, ("1.9", "1.10")),
        ([(1000, ("f3a", 0.5), *[("0bc", 0.95)] * 9)], 1, ("0bc", "f3a")),
        ([(200, ("2.0", 0.95)), (200, ("1.9.1", 0.5))], 1, ("2.0", "1.9.1")),
    ],
    ids=[
        "rolled back",
        "stragglers",
        "rolled out again",
        "rolled back twice",
        "after a rollback",
        "rolled forward",
        "back to a worse one",
        "a pause in a canary",
        "a canary withdrawn",
        "the next canary",
        "a log that begins with the canary",
        "the same with hashes",
        "a lower number that came later",
    ],
)
def test_a_release_is_held_against_the_one_it_replaced(cli, write, stretches, code, compared):
    outcome = cli("agent", write(served(*stretches)), *GATE, "--json")
    found = outcome.json["comparison"]
    assert (outcome.code, (found["old"], found["new"])) == (code, compared)
    assert any(each["severity"] != "info" for each in outcome.json["findings"]) == bool(code)


@pytest.mark.parametrize(
    ("old", "new"),
    [("1.9", "1.10"), ("1.9", "v1.10"), ("1.9-hotfix", "2.0"), ("2.0.0-rc1", "2.0")],
)
def test_without_times_versions_give_the_order(cli, write, old, new):
    path = write(served((200, (new, 0.5)), (200, (old, 0.95))).drop(columns="created_at"))
    assert cli("agent", path, *GATE).code == 1


@pytest.mark.parametrize(
    "stretches",
    [
        [(200, GOOD, BAD), (30, GOOD)],
        [(100, GOOD), (100, ("1.8", 0.5)), (100, BAD)],
    ],
    ids=["by task, with some that only the old one tried", "files joined in any order"],
)
def test_without_times_the_order_of_rows_hides_no_worse_release(cli, write, stretches):
    outcome = cli("agent", write(served(*stretches).drop(columns="created_at")), *GATE, "--json")
    assert (outcome.code, outcome.json["comparison"]["old"]) == (1, "1.9")


def test_a_release_without_times_is_not_the_newest_for_being_written_last(cli, write):
    frame = served((100, BAD), (100, GOOD))
    frame["created_at"] = frame["created_at"].where(frame["release"] == "1.10")
    assert cli("agent", write(frame), *GATE).code == 1


def test_a_rollback_leaves_the_overview_and_a_baseline_still_asks_about_it(cli, ask, write):
    path = write(served((200, GOOD), (200, BAD), (100, GOOD)))
    assert ask(MorningOverview(), path).findings == ()
    assert "Release 1.10 was rolled back." in cli("agent", path).out
    assert cli("agent", path, *GATE, "--baseline", "1.9").code == 1


@pytest.mark.parametrize("hours", [9.95, 9.97, 9.99])
def test_a_time_range_never_swaps_old_and_new(ask, write, hours):
    old, new = ("old", 0.6), ("new", 0.95)
    path = write(served((300, old), (1000, new, old)))
    summary = ask(SummariseAgent("calls", Period(hours)), path)
    compared = ask(CompareReleases("calls", period=Period(hours)), path).comparison
    assert (compared.old, compared.new, compared.verdict) == ("old", "new", "better")
    assert (summary.comparison, summary.findings) == (compared, ())


def test_a_time_range_does_not_hide_a_worse_release(ask, write):
    summary = ask(SummariseAgent("calls", Period(1)), write(served((200, GOOD), (200, BAD))))
    assert [found.kind for found in summary.findings] == ["release_regression"]


@pytest.mark.parametrize(
    "words", [("resolved", "unresolved"), ("Correct", "wrong"), ("✓", "✗"), ("PASS", "timed out")]
)
def test_outcomes_are_read_in_the_words_that_score_knows(cli, write, words):
    assert cli("agent", write(served((100, GOOD), (100, BAD), words=words)), *GATE).code == 1


STEADY = served((200, GOOD), (200, ("1.10", 0.95)))
IS_NEW = STEADY["release"] == "1.10"


def with_outcome(word, where):
    return STEADY.assign(outcome=STEADY["outcome"].mask(where, word))


@pytest.mark.parametrize(
    ("frame", "missing", "is_partial"),
    [
        (with_outcome("meh", STEADY.index >= 0), "400 episodes could not be read", False),
        (with_outcome("meh", STEADY["outcome"] == "failure"), "could not be read", False),
        (with_outcome("meh", STEADY.index == 399), "1 episode could not be read", True),
        (with_outcome(None, IS_NEW), "Only 0% of the new episodes have an outcome", True),
        (with_outcome(None, STEADY.index >= 330), "Only 65% of the new episodes", True),
        (STEADY.head(205), "needs 20 finished episodes, and one has 5", False),
        (served((20, GOOD), (20, FAIR)), "needs more episodes", False),
        (STEADY.assign(task_id=STEADY.index % 200).head(300), "lack 100 of the 200 tasks", True),
    ],
    ids=["words", "failures' words", "one word", "none", "some", "few", "unsure", "tasks"],
)
def test_the_release_gate_says_what_it_could_not_examine(cli, write, frame, missing, is_partial):
    outcome = cli("agent", write(frame), *GATE)
    assert (outcome.code, missing in outcome.err.splitlines()[-1]) == (2, True)
    assert cli("agent", write(frame), *GATE, "--allow-partial").code == (0 if is_partial else 2)


def test_the_release_gate_passes_on_a_judged_sample(cli, write):
    assert cli("agent", write(with_outcome(None, STEADY.index % 3 > 0)), *GATE).code == 0


def test_a_file_that_is_absent_or_unreadable_passes_no_gate(cli, write, tmp_path):
    path, broken = write(STEADY), tmp_path / "broken.csv"
    broken.write_bytes(b"\0\1\2" * 50)
    torn = write(STEADY, "torn")
    torn.write_text(torn.read_text() + "1.9,too,many,cells,in,this,one,row\n" * 50)
    for other in (tmp_path / "absent.csv", broken, torn):
        for arguments in ([other], [path, "--baseline", other]):
            outcome = cli("agent", *arguments, *GATE)
            assert (outcome.code, other.name in outcome.err) == (2, True)
    (folder := tmp_path / "logs").mkdir()
    write(STEADY, "logs/calls")
    (folder / "README.txt").write_text("The calls of last week.")
    assert cli("agent", folder, *GATE).code == 0
    broken.rename(folder / broken.name)
    assert cli("agent", folder, *GATE).code == 2
    words = write(with_outcome("meh", STEADY.index >= 0), "words")
    assert cli("agent", path, "--baseline", words, *GATE).code == 2


TIMED = STEADY.drop(columns="success").assign(status="ok", duration_ms="20")
LATE = TIMED.index >= 300


@pytest.mark.parametrize(
    ("gate", "frame", "missing"),
    [
        ("tool_regression", TIMED.head(10), "No tool has 20 calls"),
        ("tool_regression", TIMED.assign(status=np.where(LATE, "odd", "ok")), "--means odd=fail"),
        ("tool_regression", TIMED.assign(status=np.where(LATE, "", "ok")), "100 rows"),
        ("tool_slowdown", STEADY, "with a time"),
        ("tool_slowdown", TIMED.assign(duration_ms=np.where(LATE, "slow", "20")), "time of 100"),
        ("reward_misaligned", TIMED, "Only an agent's database"),
    ],
)
def test_every_other_gate_says_what_it_could_not_examine(cli, write, gate, frame, missing):
    outcome = cli("agent", write(frame), "--fail-on", gate)
    assert (outcome.code, missing in outcome.err.splitlines()[-1]) == (2, True)


def test_gates_pass_on_a_healthy_agent(cli, write, tmp_path):
    gates = "release_regression,tool_regression,tool_slowdown"
    assert cli("agent", write(TIMED), "--fail-on", gates).code == 0
    service, codes = RLService.from_url(str(tmp_path / "agent.db")), []
    for outcome, reward in (("success", 10), ("failure", -5)):
        for number in range(5):
            service.log_episode(f"{outcome}{number}", ["search"], reward, outcome)
        codes.append(cli("agent", tmp_path / "agent.db", "--fail-on", "reward_misaligned").code)
    assert codes == [2, 0]


def test_pass_k_is_of_the_serving_release_and_equals_what_score_gives(cli, write):
    rng = np.random.default_rng(0)
    tries = np.repeat([2, 8], 20)
    frame = served((200, GOOD), (200, FAIR))
    frame["task_id"] = np.tile(np.arange(40).repeat(tries), 2)
    frame.loc[200:, "outcome"] = np.where(
        rng.random(200) < np.repeat([0.2, 0.95], [40, 160]), "success", "failure"
    )
    shown = cli("agent", write(frame), "--json").json
    samples = pd.DataFrame({"id": frame["task_id"], "correct": frame["outcome"] == "success"})
    (benchmark,) = cli("score", write(samples[200:], "eval"), "--json").json["benchmarks"]
    assert shown["pass_k"] == pytest.approx(benchmark["models"][0]["pass_k"])
    assert shown["pass_k"] == sorted(shown["pass_k"], reverse=True)
    assert {rate["release"] for rate in shown["pass_rates"]} == {"1.11"}


def test_the_success_figure_is_over_calls_and_the_mean_over_tools_is_named(cli, write):
    calls = pd.DataFrame({"tool": ["busy"] * 96 + list("abcd"), "ok": [0, 1] * 48 + [1] * 4})
    shown = cli("agent", write(calls), "--json").json
    assert (shown["success_rate"], shown["avg_success_rate"]) == pytest.approx((0.52, 0.9))
    said = " ".join(cli("agent", write(calls)).out.split())
    assert "Calls that succeeded: 52.0% Mean success rate of a tool: 90.0%" in said


@pytest.mark.parametrize(
    ("message", "kinds"),
    [
        ("HTTP {code} for order {n}", 2),
        ("HTTP/1.1 {code}", 2),
        ("{code} Client Error: see https://example.org/{n}", 2),
        ("Error code: {code} - request {n}", 2),
        ("upstream returned {code} after {n} ms", 2),
        ("Request failed with status code {code}", 2),
        ('{{"code": {code}, "id": {n}}}', 2),
        ("HTTPError: {code}", 2),
        ("the gateway refused it ({code})", 2),
        ("[Errno {n}] no", 4),
        ("exit code {n}", 4),
        ("order {code} is not yours", 1),
        ("timed out with {code} ms spent", 1),
    ],
)
def test_errors_that_differ_in_their_code_are_different_errors(ask, write, message, kinds):
    errors = [message.format(code=code, n=n) for n, code in enumerate([401, 503] * 2, 11)]
    path = write(pd.DataFrame({"tool": "pay", "ok": False, "error": errors}))
    assert ask(GroupErrors("calls"), path).kinds == kinds


def test_a_baseline_that_shows_no_failures_is_not_taken_for_flawless(cli, write):
    calls = served((100, GOOD)).drop(columns=["release", "outcome"])
    old = write(calls.drop(columns="success").assign(arguments="x"), "old")
    new = write(calls.assign(success=calls.index % 3 > 0), "new")
    outcome = cli("agent", new, "--baseline", old, *GATE, "--json")
    assert (outcome.code, outcome.json["comparison"]["verdict"]) == (2, "unknown")
    assert "Nothing shows whether the episodes or calls of old failed." in outcome.err
