"""What a tracing tool's export says of its tokens, its versions and its pages is believed."""

import json

import pytest

from tests.eval_files import write


def observations(traces=60, root=None, **generation):
    found = []
    for n in range(traces):
        at = {"startTime": f"2026-01-01T00:{n:02}:00Z", "endTime": f"2026-01-01T00:{n:02}:01Z"}
        shared = {"traceId": f"t{n}", "level": "DEFAULT", "name": "step"} | at
        below = shared | {"parentObservationId": f"root{n}"}
        found += [
            shared | {"id": f"root{n}", "type": "AGENT"} | (root(n) if root else {}),
            below | {"id": f"g{n}", "type": "GENERATION", "model": "m", "version": f"v{n // 30}"},
            below | {"id": f"c{n}", "type": "TOOL"},
        ]
        found[-2] |= generation
    return found


def answer(cli, path):
    return json.loads(cli("agent", path, "--json").out)


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 2, "input_cache_read": 8, "output": 1, "output_reasoning": 3, "total": 14},
        {"input": 2, "cache_creation_input_tokens": 8, "output": 4},
        {"input": 10, "input_priority": 10, "output": 4, "output_priority": 4},
        {"input_tokens": 10, "input_tokens_details": {"cached_tokens": 8}, "output_tokens": 4},
    ],
)
def test_langfuses_kinds_of_tokens_add_up_once(cli, tmp_path, usage):
    found = answer(cli, write(tmp_path / "spans.jsonl", observations(usageDetails=usage)))
    assert (found["input_tokens"], found["output_tokens"]) == (600, 240)


def test_only_the_version_of_a_whole_trace_stands_for_its_release(cli, tmp_path):
    assert answer(cli, write(tmp_path / "a.jsonl", observations()))["releases"] == []
    versioned = observations(root=lambda n: {"version": f"r{n // 30}"})
    releases = answer(cli, write(tmp_path / "b.jsonl", versioned))["releases"]
    assert {release["name"] for release in releases} == {"r0", "r1"}


@pytest.mark.parametrize(
    ("about", "is_whole"),
    [
        ({"meta": {"cursor": "abc"}}, False),
        ({"meta": {"page": 1, "totalPages": 3}}, False),
        ({"meta": {"page": 3, "totalPages": 3}}, False),
        ({"next_cursor": "abc"}, False),
        ({"cursors": {"next": "abc"}}, False),
        ({"meta": {"cursor": None}}, True),
        ({"meta": {"page": 1, "totalPages": 1}}, True),
    ],
)
def test_a_gate_does_not_pass_on_one_page_of_many(cli, tmp_path, about, is_whole):
    path = write(tmp_path / "spans.json", {"data": observations()} | about)
    done = cli("agent", path, "--fail-on", "tool_regression")
    assert (done.code, "page" in done.err) == ((0, False) if is_whole else (2, True))
    assert cli("agent", path, "--fail-on", "tool_regression", "--allow-partial").code == 0


def test_tokens_and_cost_are_read_as_a_spreadsheet_writes_them(cli, tmp_path):
    text = (
        "trace_id;name;span_kind;status_code;attributes.llm.token_count.prompt;total_cost\n"
        "t;chat;LLM;OK;1.500;0,25\n"
    )
    found = answer(cli, write(tmp_path / "spans.csv", text))
    assert (found["input_tokens"], found["cost"]) == (1500, 0.25)


@pytest.mark.parametrize(
    "cells",
    [
        {"Usage Details": '{"input": 2, "input_cached": 3}', "COST DETAILS": '{"total": 0.25}'},
        {"Usage Details.Input": 2, "Usage Details.Input_Cached": 3, "Total Cost (USD)": 0.25},
        {"Attributes Llm Token Count Prompt": 5, "ATTRIBUTES.LLM.COST.TOTAL": 0.25},
        {"Attributes": '{"gen_ai.usage.input_tokens": 5}', "Cost": 0.25},
        {"usage_details": {"input": 2, "input_cached": 3}, "cost_details": {"total": 0.25}},
    ],
)
def test_tokens_and_cost_are_found_however_their_headers_are_spelled(cli, tmp_path, cells):
    found = answer(cli, write(tmp_path / "spans.jsonl", observations(1, **cells)))
    assert (found["input_tokens"], found["cost"]) == (5, 0.25)


def test_an_error_that_a_tool_returned_is_found_under_a_capital_header(cli, tmp_path):
    spans = [span | {"Output": '{"error": "timeout"}'} for span in observations(1)]
    assert answer(cli, write(tmp_path / "spans.jsonl", spans))["success_rate"] == 0


@pytest.mark.parametrize(("cost", "notes"), [("$0.25", 1), (-1, 1), (0, 0), ("n/a", 0)])
def test_a_cost_that_cannot_be_read_gets_a_note(cli, tmp_path, cost, notes):
    found = answer(cli, write(tmp_path / "spans.jsonl", observations(2, totalCost=cost)))
    assert sum("cannot be read: 2," in note for note in found["notes"]) == notes
    assert (found["cost"], found["readings"][0]["left_out"]) == (None, 0)
