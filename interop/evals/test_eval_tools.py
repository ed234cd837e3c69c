"""Inspect and lm-evaluation-harness run on their mock models, and rlboard gives their figures."""

import json
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspects_scores_and_errors_are_its_own(rlboard, log_format):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import match

    def knowing(name, most):
        def answer(messages, *_):
            if (n := int(messages[-1].text)) == 29:
                raise ValueError("The provider failed.")
            output = ModelOutput.from_content(name, str(n if n < most else -1))
            output.usage = ModelUsage(input_tokens=3, output_tokens=2, total_tokens=5)
            return output

        return get_model(f"mockllm/{name}", custom_outputs=answer, memoize=False)

    samples = [Sample(str(n), target=str(n), id=f"q{n}") for n in range(10, 30)]
    theirs = {}
    for name, most in (("old", 16), ("new", 26)):
        task = Task(samples, scorer=match(numeric=True), name="sums", fail_on_error=False)
        options = {"log_dir": "logs", "log_format": log_format, "display": "none"}
        (log,) = eval(task, knowing(name, most), **options)
        theirs[log.eval.model] = [metric.value for metric in log.results.scores[0].metrics.values()]
    (benchmark,) = rlboard("score", "logs")["benchmarks"]
    for model in benchmark["models"]:
        assert [model["score"], model["stderr"]] == pytest.approx(theirs[model["name"]])
        assert (model["errors"], model["tokens"]) == (1, 5)
    assert [(p["winner"], p["gained"]) for p in benchmark["pairs"]] == [("mockllm/new", 10)]


def test_lm_evaluation_harnesss_scores_are_its_own(rlboard, monkeypatch):
    from lm_eval.__main__ import cli_evaluate

    Path("tasks").mkdir()
    rows = ({"q": f"{n}+0=", "choices": [str(n), "x", "y"], "label": 0} for n in range(20))
    Path("sums.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "sums.jsonl"}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "q",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    }
    Path("tasks/sums.yaml").write_text(json.dumps(task))
    for seed in (1, 2):
        words = f"lm_eval --model dummy --model_args pretrained=dummy-{seed} --seed {seed}"
        words += " --tasks tasks/sums.yaml --log_samples --output_path out"
        monkeypatch.setattr(sys, "argv", words.split())
        cli_evaluate()
    reports = [json.loads(path.read_text()) for path in Path("out").rglob("results_*.json")]
    theirs = {report["model_name"]: report["results"]["sums"] for report in reports}
    (benchmark,) = rlboard("score", "out")["benchmarks"]
    assert (len(benchmark["models"]), benchmark["pairs"][0]["items"]) == (2, 20)
    for model in benchmark["models"]:
        own = theirs[model["name"]]
        assert [model["score"], model["stderr"]] == pytest.approx(
            [own["acc,none"], own["acc_stderr,none"]]
        )
