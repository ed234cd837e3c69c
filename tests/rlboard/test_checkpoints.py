"""Arena models that are checkpoints of a run. All data here is simulated."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import rlboard
from rl_core.curves.checkpoints import Saved, parse_checkpoint, runs_called
from rlboard.kinds.training.questions import ListRuns, RatedCheckpoints, RunSummaries

STEP = np.arange(1, 401)
RISING = STEP / 400
PEAKED = {100: 0, 200: 200, 300: 195, 400: 0}


def run(reward=RISING, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.05, len(STEP))
    return pd.DataFrame({"step": STEP, "reward": reward + noise})


def battles(ratings, name="run-a/step-{}", each=100, rng=None):
    """Without `rng`, each pair's wins are just those that the ratings predict."""
    rows = []
    for a, b in combinations(ratings, 2):
        chance = 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400))
        wins = rng.binomial(each, chance) if rng else round(each * chance)
        sides = name.format(a), name.format(b)
        rows += [(*sides, "model_a")] * wins + [(*sides, "model_b")] * (each - wins)
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner"])


def kinds(summary):
    return [finding.kind for finding in summary.findings]


@pytest.mark.parametrize(
    ("model", "saved"),
    [
        ("run-a/step-400", Saved("run-a", 400)),
        ("checkpoint-400", Saved("", 400)),
        ("outputs\\run_a\\checkpoint-400\\", Saved("outputs/run_a", 400)),
        ("grpo/global_step_20/actor", Saved("grpo", 20)),
        ("pythia-70m-step3000", Saved("pythia-70m", 3000)),
        ("ppo_1.5k_steps.zip", Saved("ppo", 1500)),
        ("Run A, Step 2M", Saved("Run A,", 2_000_000)),
        ("dpo@250", Saved("dpo", 250)),
        ("sft/epoch=3.ckpt", Saved("sft", 3, in_epochs=True)),
        *((name, None) for name in ("gpt-4-0613", "llama-3-8b", "step-2-16k", "twostep-3")),
        *((name, None) for name in ("claude-3-opus@20240229-v1", "step-1o", "Jupiter-2")),
    ],
)
def test_a_name_gives_its_run_and_step(model, saved):
    assert parse_checkpoint(model) == saved


@pytest.mark.parametrize(
    ("spelled", "fitting"),
    [
        ("run-a", ["run-a"]),
        ("Run_A", ["run-a"]),
        ("outputs/run-a/checkpoints", ["run-a"]),
        ("a", []),
        ("run-b", ["sweep/run-b"]),
        ("run-c", ["reward_log"]),
        ("wide", ["all run=wide"]),
    ],
)
def test_a_run_is_found_by_whole_parts_of_its_name_or_by_its_folder(spelled, fitting):
    folders = dict.fromkeys(["run-a", "big-run-a", "sweep/run-b", "all run=wide"], ("logs",))
    assert runs_called(spelled, folders | {"reward_log": ("logs", "run-c")}) == fitting


def test_the_best_checkpoint_and_those_tied_with_it_are_named():
    (rated,) = rlboard.curve(run(), arena=battles(PEAKED)).checkpoints
    assert [(c.step, c.best, c.tied) for c in rated.checkpoints] == [
        (100, False, False),
        (200, True, False),
        (300, False, True),
        (400, False, False),
    ]
    first, best = rated.checkpoints[:2]
    assert best.rating - first.rating == pytest.approx(200, abs=5)
    assert best.ci_lower < best.rating < best.ci_upper
    assert best.reward == pytest.approx(0.5, abs=0.04)
    assert "is step 200" in rated.headline
    assert "The battles cannot tell it apart from step 300." in rated.headline


@pytest.mark.parametrize(
    ("reward", "ratings", "hacked"),
    [
        (RISING, PEAKED, True),
        (np.minimum(1, 3 * RISING), PEAKED, True),
        (RISING, {100: 0, 200: 100, 300: 200, 400: 300}, False),
        (RISING, {100: 200, 200: 0, 300: 0, 400: 200}, False),
        (np.sin(np.pi * RISING), PEAKED, False),
        (0 * RISING, PEAKED, False),
    ],
    ids=["climbs", "saturated", "both rise", "recovered", "both fall", "never rose"],
)
def test_hacking_is_a_rating_that_falls_under_a_reward_that_climbed(reward, ratings, hacked):
    (summary,) = rlboard.curve(run(reward), arena=battles(ratings))
    assert ("suspected_hacking" in kinds(summary)) == hacked
    assert summary.headline.startswith("Suspected hacking") == hacked


def test_a_last_checkpoint_that_never_wins_is_a_fall():
    (summary,) = rlboard.curve(run(), arena=battles({100: 0, 200: 100, 400: -3000}))
    assert kinds(summary) == ["suspected_hacking"]


@pytest.mark.slow
def test_equal_checkpoints_seldom_raise_it_and_a_fall_of_100_points_mostly_does():
    rng, log = np.random.default_rng(0), run()

    def rate(ratings, trials):
        arenas = (battles(ratings, each=40, rng=rng) for _ in range(trials))
        return np.mean([bool(rlboard.curve(log, arena=arena)[0].findings) for arena in arenas])

    level = dict.fromkeys(range(50, 401, 50), 0)
    assert rate(level, 100) <= 0.03
    assert rate(level | {150: 100, 200: 100, 250: 100, 300: 50}, 30) >= 0.8


@pytest.mark.slow
def test_equal_checkpoints_seldom_raise_it_however_often_their_arena_is_looked_at():
    rng, log, raised = np.random.default_rng(1), run(), []
    for _ in range(40):
        arena = battles(dict.fromkeys(range(50, 401, 50), 0), each=40, rng=rng)
        arena = arena.sample(frac=1, random_state=rng)
        looks = (arena[: len(arena) * look // 8] for look in range(1, 9))
        raised.append(any(rlboard.curve(log, arena=look)[0].findings for look in looks))
    assert np.mean(raised) <= 0.05


def test_a_mapping_places_models_whose_names_say_nothing():
    arena = battles({"early": 0, "middle": 200, "late": 0}, "{}")
    steps = {"early": 100, "middle": 200, "late": 400}
    assert kinds(rlboard.curve(run(), arena=arena, checkpoints=steps)[0]) == ["suspected_hacking"]
    with pytest.raises(ValueError, match="No model in the battles is a checkpoint"):
        rlboard.curve(run(), arena=arena)


def test_an_epoch_is_placed_at_the_step_that_reached_it():
    log, table = run().assign(epoch=STEP / 100), battles({1: 0, 3: 100}, "frame/epoch-{}")
    (rated,) = rlboard.curve(log, arena=table).checkpoints
    assert [checkpoint.step for checkpoint in rated.checkpoints] == [100, 300]


@pytest.fixture
def project(tmp_path):
    run().to_csv(tmp_path / "run-a.csv", index=False)
    run(seed=1).to_csv(tmp_path / "run-b.csv", index=False)
    return tmp_path


def test_the_dashboard_and_the_command_agree_and_the_gate_trips(project, ask, cli):
    battles(PEAKED).to_csv(project / "votes.csv", index=False)
    shown = ask(RunSummaries(), project)
    assert {summary.name: kinds(summary) for summary in shown} == {
        "run-a": ["suspected_hacking"],
        "run-b": [],
    }
    flags = ("--arena", project / "votes.csv", "--fail-on", "suspected_hacking", "--json")
    outcome = cli("curve", project / "run-a.csv", *flags)
    assert (outcome.code, "cannot trip" in outcome.err) == (1, False)
    assert outcome.json["checkpoints"][0]["headline"] == shown.checkpoints[0].headline


def test_a_filter_goes_by_the_status_that_the_checkpoints_give(project, ask):
    battles(PEAKED).to_csv(project / "votes.csv", index=False)
    assert [row.name for row in ask(ListRuns("hacking"), project).rows] == ["run-a"]


def test_a_bare_checkpoint_is_not_guessed_among_several_runs(project, ask):
    battles(PEAKED, "checkpoint-{}").to_csv(project / "votes.csv", index=False)
    links = ask(RatedCheckpoints(), project)
    assert not links.rated
    assert "the run could be run-a and run-b" in links.notes[0]
    assert ask(RatedCheckpoints(), project / "votes.csv", project / "run-b.csv").of("run-b")


def test_a_table_in_the_project_overrules_names_and_its_bad_rows_are_reported(project, ask):
    battles(PEAKED).to_csv(project / "votes.csv", index=False)
    (project / "map.csv").write_text(
        "Model;Run;Step\nrun-a/step-100;run-b;150\nrun-a/step-400;;\nrun-a/step-200;run-b;soon\n"
        "other;run-b;5\n"
    )
    links = ask(RatedCheckpoints(), project)
    steps = {rated.run: [c.step for c in rated.checkpoints] for rated in links.rated}
    assert steps == {"run-a": [200, 300], "run-b": [150]}
    assert "map.csv, line 4: the step is 'soon'" in links.notes[0]
    assert links.notes[1] == "Listed as checkpoints, but in no arena yet: other."


def test_a_log_with_model_and_run_columns_is_still_a_log(ask, tmp_path):
    run().assign(model="m", run="r").to_csv(tmp_path / "log.csv", index=False)
    assert ask(RunSummaries(), tmp_path)["log"].points == 400


def test_the_ratings_are_drawn_beneath_the_reward_with_their_intervals():
    result = rlboard.curve(run(), arena=battles(PEAKED))
    figure, points = result.plot(), result.checkpoints[0].checkpoints
    ratings = figure.data[-1]
    assert list(ratings.x) == list(PEAKED)
    assert np.add(ratings.y, ratings.error_y.array) == pytest.approx([c.ci_upper for c in points])
    assert figure.layout.yaxis2.domain[1] < figure.layout.yaxis.domain[0]
