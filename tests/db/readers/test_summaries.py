"""JSON documents that hold numbers, in a folder of logs."""

import json

import pytest

from rlboard.kinds.project.inventory import TakeInventory


@pytest.fixture
def folder(tmp_path):
    summary = {"title": "Sizes", "rows": [{"city": f"c{i}", "people": i * i} for i in range(5)]}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    (tmp_path / "log.json").write_text(json.dumps([{"step": i, "points": i} for i in range(5)]))
    return tmp_path


def test_the_command_passes_over_a_summary_unless_it_is_named(cli, folder):
    outcome = cli("curve", folder, "--json")
    assert [run["name"] for run in outcome.json["runs"]] == ["log"]
    assert "summary.json: passed over, as JSON with no sign of training" in outcome.err
    (run,) = cli("curve", folder / "summary.json", "--json").json["runs"]
    assert (run["metric"], run["mean"]) == ("people", 6)


def test_the_data_page_says_why_a_summary_is_no_run(ask, folder):
    inventory = ask(TakeInventory(), folder)
    assert [dataset.name for dataset in inventory.datasets] == ["log"]
    (reason,) = inventory.passed_over
    assert "summary.json: passed over, as JSON with no sign of training" in reason


def test_the_server_draws_a_summary_that_is_named(ask, folder):
    inventory = ask(TakeInventory(), folder / "summary.json")
    assert [dataset.name for dataset in inventory.datasets] == ["summary"]
