import json

import pytest


@pytest.mark.slow
def test_every_real_log_gives_its_expected_figures_and_trend(shared, cli):
    folder = shared / "data/runs"
    entries = json.loads((folder / "expected.json").read_text())
    entries = {name: entry for name, entry in entries.items() if "runs" in entry}
    assert len(entries) >= 22
    for name, entry in entries.items():
        runs = cli("curve", folder / name, *entry["args"], "--json").json["runs"]
        for run, expected in zip(runs, entry["runs"], strict=True):
            for key, value in expected.items():
                close = pytest.approx(value, rel=1e-8) if isinstance(value, float) else value
                assert run[key] == close, (name, key)
            assert run["trend"] == entry.get("trend", run["trend"]), name


@pytest.mark.slow
def test_the_real_logs_need_no_flags(shared, runs):
    folder = shared / "data/runs"
    for name, entry in json.loads((folder / "expected.json").read_text()).items():
        if entry.get("args"):
            expected = entry["runs"][0]
            assert (expected["x"], expected["metric"], expected["points"]) in [
                (run.x_name, run.reward, len(run.metrics[run.reward].finite))
                for run in runs(folder / name)
            ]
