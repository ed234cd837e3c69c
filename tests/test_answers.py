"""Every case in the `answers.json` files of ../shared, as `../shared/check` judges it."""

import json
import runpy
from pathlib import Path

import pytest

from tests.conftest import SHARED

#: To have the cases of another folder tested, add it here.
FOLDERS = (
    "cases/reported/arena",
    "data/rollouts",
    "cases/reported/runs",
    "cases/reported/agent",
    "data/evals",
    "data/folders",
    "data/zoo",
)


def cases():
    for folder in FOLDERS:
        files = sorted((SHARED / folder).rglob("answers.json"))
        if not files:
            yield pytest.param(folder, None, id=folder)
        for path in files:
            for case in json.loads(path.read_text()):
                yield pytest.param(path.parent, case, id=f"{folder}: {' '.join(case['run'])}")


@pytest.mark.parametrize(("folder", "case"), list(cases()))
def test_a_known_case_gets_its_answer(shared, cli, monkeypatch, folder, case):
    assert case, f"{folder} has no answers.json"
    monkeypatch.chdir(folder)
    done = cli(*case["run"], "--json")
    answer = {} if done.code else done.json
    said = done.err + json.dumps(answer.get("notes", []))
    said = said.replace(case["run"][1], "").replace(Path(case["run"][1]).stem, "").lower()
    if case.get("or_says", "\0") in said and ("want" in case or done.code == 2):
        return
    assert (done.code, "want" in case) == (0, True), done.err
    assert runpy.run_path(str(shared / "check"))["wrong"](case["want"], answer) is None, case["why"]
