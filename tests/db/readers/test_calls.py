import json

import pytest

import rlboard
from db.decoding.decode import read_table
from db.errors import InputError
from db.readers.files import single
from db.readers.registry import recognise
from tests.eval_files import write


@pytest.fixture
def read(tmp_path):
    def log(*lines, name="calls.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        table = read_table(tmp_path / name)
        assert recognise(table).kind == "agent"
        return single(table, "agent").read()

    return log


def test_a_session_is_an_episode_even_if_it_called_no_tool(read):
    log = read(
        "session_id,task_id,tool_name,success,query,outcome",
        "007,1,a,true,hello,success",
        "8,1,,,,failure",
        "007,1,b,false,hello,success",
    )
    assert (log.calls["query"].tolist(), log.policy, log.skipped) == (["hello"] * 2, None, ())
    columns = ["session_id", "task_id", "tool_sequence", "episode_reward", "outcome"]
    assert log.episodes[columns].to_numpy().tolist() == [
        ["007", "1", ("a", "b"), 10 - 5, "success"],
        ["8", "1", (), 0, "failure"],
    ]


def test_the_reward_counts_time_and_rating_and_the_outcome_may_be_unknown(read):
    log = read(
        "session_id,tool_name,success,execution_time_ms,user_rating", "s,a,1,1000,5", "s,a,0,3000,"
    )
    assert log.episodes["episode_reward"][0] == pytest.approx((10 + 4 - 0.1 + 2) + (-5 - 0.3))
    assert log.episodes["outcome"][0] is None


def test_posted_calls_are_ordered_by_time_and_a_retry_counts_once(read):
    rows = [("s", "b", 2, "y"), ("s", "a", 1, "x"), ("s", "b", 2, "y"), ("t", "c", 3, "y")]
    records = [
        {"session_id": s, "tool_name": tool, "success": True, "call_id": call}
        | {"created_at": f"2026-01-01T12:0{minute}:00+02:00"}
        for s, tool, minute, call in rows
    ]
    log = read(*map(json.dumps, records), name="calls.jsonl")
    assert log.episodes["tool_sequence"].tolist() == [("a", "b"), ("c",)]
    assert str(log.calls["created_at"][0]) == "2026-01-01 10:01:00"
    assert "repeat a call_id of their session: 1" in log.notes[0]


def test_each_bad_cell_or_row_is_reported_once_with_its_line(read):
    log = read(
        "session_id,tool_name,success,execution_time_ms,user_rating,created_at,outcome",
        "s,a,maybe,,,,",
        "s,a,,,,,",
        "s,,true,,,,",
        "s,a,true,-4,,,",
        "s,a,true,,9,,",
        "s,a,true,,,noon,",
        "s,a,true,,,,great",
        ",a,true,,,,",
    )
    causes = ["'maybe'", "whether", "no tool", "'-4'", "'9'", "'noon'", "'great'", "no session"]
    assert [problem.line for problem in log.skipped] == list(range(2, 10))
    assert all(cause in p.reason for cause, p in zip(causes, log.skipped, strict=True))
    assert (len(log.calls), log.episodes["episode_reward"].tolist()) == (5, [40])


def test_a_session_with_two_outcomes_is_pointed_out(read):
    log = read("session_id,tool_name,success,outcome", "s,a,1,failure", "s,a,1,success")
    assert (log.episodes["outcome"][0], "more than one outcome" in log.notes[0]) == (
        "success",
        True,
    )


def test_a_table_with_no_usable_call_is_an_error(read):
    with pytest.raises(InputError, match=r"calls\.csv, line 2: success is 'maybe'"):
        read("session_id,tool_name,success", "s,a,maybe")


def test_a_nested_call_is_reported_although_its_sibling_can_be_read(tmp_path):
    good = {"tool_name": "search", "success": True, "duration_ms": 5}
    bad = {"tool_name": "book", "success": "maybe", "latency_ms": "long"}
    sessions = [{"session_id": "a", "calls": [good]}, {"session_id": "b", "calls": [good, bad]}]
    problems = rlboard.agent(write(tmp_path / "calls.jsonl", sessions)).problems
    assert [problem.partition("jsonl, ")[2] for problem in problems] == [
        "line 2: latency_ms is 'long', which is not a number",
        "line 2: success is 'maybe', which is not true or false",
    ]


def events(has_ids, seconds_a_call=1):
    """Five sessions of three calls, of which only `book` fails. A result names no tool."""
    found = []
    for n, tool in enumerate(["search", "book", "mail"] * 5):
        shared = {"session_id": f"s{n // 3}"}
        if has_ids:
            shared["call_id"] = f"c{n}"
        began = 1_780_000_000 + 300 * n
        start = {"event": "tool_start", "tool_name": tool, "timestamp": began}
        end = {"event": "tool_end", "success": tool != "book", "timestamp": began + seconds_a_call}
        found += [shared | start, shared | end]
    return found


def tool_rates(tmp_path, records):
    tools = rlboard.agent(write(tmp_path / "calls.jsonl", records)).tools
    return {tool.tool_name: (tool.total_calls, tool.success_rate) for tool in tools}


ONLY_BOOK_FAILS = {"book": (5, 0), "mail": (5, 1), "search": (5, 1)}


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_result_finds_its_call_in_whatever_order_events_are_written(tmp_path, has_ids):
    assert tool_rates(tmp_path, events(has_ids, seconds_a_call=0)[::-1]) == ONLY_BOOK_FAILS
    written = events(has_ids)
    assert tool_rates(tmp_path, written[1::2] + written[::2]) == ONLY_BOOK_FAILS


def test_a_start_that_is_delivered_again_is_no_call_that_hung(tmp_path):
    written = events(has_ids=True)
    assert tool_rates(tmp_path, [*written, written[0]]) == ONLY_BOOK_FAILS


@pytest.mark.parametrize("blank", ["None", "NULL", "nan"])
def test_calls_without_an_id_do_not_repeat_each_other(read, blank):
    log = read("session_id,call_id,tool_name,success", f"s,{blank},a,false", f"s,{blank},a,true")
    assert log.calls["success"].tolist() == [False, True]


CALLED = [{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "a"}}]}]


@pytest.mark.parametrize(
    "record",
    [
        {"tool": "a", "success": True},
        {"messages": [{"role": "user", "content": "hello"}, *CALLED]},
        {"trace_id": "t", "name": "a", "type": "TOOL", "level": "DEFAULT"},
    ],
    ids=["table", "transcript", "spans"],
)
def test_a_word_for_no_value_is_no_release_and_no_task(read, record):
    words = ["1.0", "None", "NULL", "nan", "n/a"]
    records = [record | {"session_id": f"s{w}", "release": w, "task_id": w} for w in words]
    episodes = read(*map(json.dumps, records), name="calls.jsonl").episodes
    assert len(episodes) == 5
    assert episodes["release"].dropna().tolist() == episodes["task_id"].dropna().tolist() == ["1.0"]


def test_a_call_with_an_unreadable_duration_is_not_said_to_be_left_out(read):
    log = read("session_id,tool,success,duration_ms", "s,a,true,-1", "s,a,true,5")
    assert (len(log.skipped), log.reading.rows, log.reading.left_out) == (1, 2, 0)
