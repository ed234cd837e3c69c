import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from rl_core.curves.evidence import JudgedRun
from rl_core.curves.names import default_metric
from rl_core.curves.recognition import with_best_metric
from rl_core.curves.run import Run, Series
from rl_core.curves.story import told_as_one
from rl_core.curves.summary import summarise, verdict
from tests.rl_core.curves.flat import share_learned
from tests.rl_core.curves.simulated import as_run, every, grpo, noise

STEP = np.arange(1, 1001)
NOISE = np.random.default_rng(0).normal(0, 1, 1000)
LEARNS = 10 + 320 * np.minimum(1, STEP / 140) + 8 * NOISE
LOSS = 3 + 7 / STEP[:140] + 0.02 * NOISE[:140]


def run_of(**columns):
    """NaN is a logged value here, and not a gap."""
    metrics = {
        n: Series(np.arange(1.0, len(y) + 1), np.array(y, float)) for n, y in columns.items()
    }
    return Run("run", "step", metrics, next(iter(metrics)))


def summary(**columns):
    return summarise(with_best_metric(run_of(**columns)))


def spoiled(y, at, value):
    y = np.array(y)
    y[at] = value
    return y


OUTCOMES = {
    "learns and levels off": ({"reward": LEARNS}, "learned"),
    "learns in its first 2%": ({"reward": np.minimum(1, STEP / 20) + 0.1 * NOISE}, "learned"),
    "has seven clean points": ({"reward": [0.1, 0.4, 0.62, 0.75, 0.83, 0.86, 0.88]}, "learned"),
    "begins with an absurd loss": ({"loss": spoiled(LOSS, 0, 9e9)}, "learned"),
    "has one absurd reward": ({"reward": spoiled(LEARNS, 500, -1e12)}, "learned"),
    "ends on one absurd reward": ({"reward": spoiled(LEARNS, -1, -1e12)}, "learned"),
    "learns among spikes": ({"reward": spoiled(LEARNS, slice(40, None, 70), -3e5)}, "learned"),
    "learns among prizes": ({"reward": spoiled(LEARNS, slice(40, None, 70), 3e5)}, "learned"),
    "is flat but for a burst": ({"loss": spoiled(9 + NOISE, slice(500, 510), 3e3)}, "no_gain"),
    "wins prizes ever more often": (
        {"reward": spoiled(NOISE, 999 - np.arange(3, 33) ** 2 // 3, 900)},
        "learned",
    ),
    "succeeds rarely, then less so": ({"reward": 1.0 * (2.8 - STEP / 700 < NOISE)}, "learned"),
    "leaps after its first value": ({"reward": [0, *(9e5 + 1e3 * NOISE[:19])]}, "learned"),
    "grows many times over, noisily": (
        {"reward": np.linspace(1, 20, 20) * np.exp(0.3 * NOISE[:20])},
        "learned",
    ),
    "climbs smoothly and loses two thirds": (
        {"reward": np.interp(range(24), [0, 18, 23], [18, 91, 39]) + 0.5 * NOISE[:24]},
        "learned",
    ),
    "climbs smoothly and loses it all": (
        {"reward": np.interp(range(30), [0, 15, 24], [18, 91, 20]) + 0.5 * NOISE[:30]},
        "collapsed",
    ),
    "sags a little over five values": ({"reward": [31.5, 31.2, 30.4, 29.9, 29.1]}, "unknown"),
    "halves over five values": ({"reward": [31.5, 27, 22, 19, 15]}, "worse"),
    "swings far and slowly": ({"reward": 50 + 40 * np.sin(STEP[:24] * np.pi / 6)}, "unknown"),
    "is flat": ({"reward": NOISE}, "no_gain"),
    "is flat but for one absurd reward": ({"reward": spoiled(NOISE, 990, 1e9)}, "no_gain"),
    "never scores": ({"reward": np.zeros(50)}, "no_gain"),
    "has a loss that barely moves": ({"loss": 2.3026 - 1e-6 * STEP}, "no_gain"),
    "slides from the start": ({"reward": NOISE - STEP / 100}, "worse"),
    "loses its gain": ({"reward": np.where(STEP > 800, 12, LEARNS)}, "collapsed"),
    "has a loss that leaps for good": ({"loss": LOSS + 2.6 * (STEP[:140] > 65)}, "collapsed"),
    "explodes in its last ten steps": ({"reward": [*LEARNS, *-(10.0 ** STEP[3:13])]}, "diverged"),
    "has a loss that explodes": ({"loss": [*LOSS, *3 * 1.5 ** STEP[:20]]}, "diverged"),
    "turns NaN": ({"reward": LEARNS, "loss": spoiled(NOISE, slice(990, None), np.nan)}, "diverged"),
    "is NaN from its first step": ({"loss": np.full(12, np.nan)}, "diverged"),
    "logs NaN between its losses": ({"reward": LEARNS, "loss": every(50, NOISE)}, "learned"),
    "has finished no episode": ({"reward": np.full(9, np.nan), "loss": NOISE[:9]}, "unknown"),
    "has barely begun": ({"reward": [1, 3, 2]}, "unknown"),
    "logs only a critic's loss": ({"losses/qf_loss": STEP + NOISE}, "unknown"),
    "logs only DQN's loss": ({"loss": STEP + NOISE, "epsilon": 1 / STEP}, "unknown"),
    "logs only a counter": ({"generation": STEP + NOISE}, "unknown"),
}


@pytest.mark.parametrize("case", OUTCOMES)
def test_the_outcome_fits_a_run_that(case):
    columns, outcome = OUTCOMES[case]
    found = summary(**columns)
    assert found.outcome == outcome
    if outcome == "learned":
        assert found.trend == ("down" if found.metric == "loss" else "up")
    if outcome == "diverged":
        assert found.verdict not in ("plateau", "improving")
        assert any(finding.severity == "critical" for finding in found.findings)


def test_a_run_that_learned_says_from_where_to_where_and_until_when():
    found = summary(reward=LEARNS)
    assert found.levels.start == pytest.approx(10, abs=12)
    assert (found.levels.best, found.levels.now) == pytest.approx((330, 330), abs=5)
    assert 120 <= found.settled_at <= 150
    assert found.headline.startswith("Learned: reward rose from ")
    assert summary(reward=STEP + NOISE).settled_at is None


def test_a_run_that_fell_back_names_the_checkpoint_to_keep():
    found = summary(reward=np.minimum(STEP, 900 - STEP / 2) + 5 * NOISE)
    assert (found.outcome, found.best_at) == ("learned", pytest.approx(600, abs=15))
    assert f"checkpoint from near step {found.best_at:.0f}" in found.headline


@pytest.mark.parametrize(("metric", "extreme"), [("reward", 900), ("reward", -3000), ("loss", 900)])
def test_a_level_that_a_few_extreme_values_pull_is_told_with_the_usual_value(metric, extreme):
    y = 10 + 90 * np.minimum(1, STEP / 300) + NOISE / 10
    y = 200 - y if metric == "loss" else y
    assert "extreme" not in summary(**{metric: y}).story
    y[[930, 935, 940, 965, 970, 975, 980]] = 10 * extreme
    assert "extreme values from a usual 100)" in summary(**{metric: y}).headline


def test_spikes_that_are_left_out_are_counted():
    found = summary(reward=spoiled(LEARNS, slice(40, None, 70), -3e5))
    assert "This leaves out 14 extreme values." in found.story


def test_rare_prizes_stay_in_the_level_of_a_run_whose_other_rewards_sag():
    found = summary(reward=spoiled(NOISE - STEP / 200, slice(10, None, 30), 9e3))
    assert found.outcome == "no_gain"


def test_rare_successes_are_no_extreme_values():
    y = 100.0 * (np.random.default_rng(0).random(1000) < STEP / 5000)
    assert "extreme" not in summary(reward=y).story


def test_the_first_points_of_a_rolling_mean_that_drifts_down_are_not_worse():
    assert summary(reward=[23.38, 23.14, 22.75, 21.49, 21.36]).outcome == "unknown"


def test_a_tiny_change_in_a_long_run_is_a_plateau():
    y = np.random.default_rng(0).normal(size=300_000) - np.linspace(0, 0.1, 300_000)
    found = summary(reward=y)
    assert (found.outcome, found.verdict) == ("no_gain", "plateau")


def test_a_dense_loss_is_judged_before_two_validation_values():
    run = as_run({"val_acc": every(70, STEP[:140] / 140), "train_loss": LOSS})
    assert with_best_metric(run).reward == "train_loss"


def test_no_hacking_is_suspected_where_the_reward_fell_with_the_evaluation():
    fall = np.clip((STEP - 500) / 200, 0, 1)
    held_out = every(20, 1 - fall + 0.02 * NOISE)
    reward = np.minimum(STEP, 500) / 500
    for lost, kinds in ((0.4, []), (0, ["suspected_hacking"])):
        found = summarise(as_run({"reward": reward - lost * fall, "eval_reward": held_out}))
        assert [finding.kind for finding in found.findings] == kinds


def test_a_failure_is_one_story_in_which_nothing_later_is_a_cause():
    columns, step = grpo(np.random.default_rng(0)), STEP[:400]
    columns["entropy"] += 6 * (step > 290)
    columns["reward"] -= 0.5 * (step > 300)
    columns["kl"] += 9 * (step > 308)
    found = summarise(as_run(columns)).findings
    assert [f.kind for f in found] == ["entropy_explosion", "collapse", "kl_spike"]
    (told,) = told_as_one(found)
    assert [told.message.index(f.message) for f in found] == sorted(
        told.message.index(f.message) for f in found
    )
    assert told.advice == found[0].advice


def test_every_figure_is_true_of_the_step_that_it_names():
    rng, step, checked = np.random.default_rng(2), STEP[:400], Counter()
    figure, place = r"(-?[\d,.]*\d(?:e[+-]\d+)?)", r"step ([\d,]*\d)"
    patterns = {"at": f"{figure} at {place}", "since": f"averaged {figure} since {place}"}
    for _ in range(30):
        columns, at = grpo(rng), rng.integers(150, 350)
        late = np.clip(step - at, 0, None)
        columns["kl"] += np.minimum(late, 15) * rng.uniform(1, 3)
        columns["grad_norm"] += np.minimum(late, 5) * rng.uniform(20, 90)
        columns["reward"] -= rng.choice([0.6 * (late > 0), 1.3**late - 1])
        columns["eval_reward"] -= 0.4 * (late > 0)
        run = as_run(columns)
        found = summarise(run)
        own, held_out = found.story.split(" Evaluation ")
        said = [(f.metric, f.message) for f in found.findings]
        for metric, sentence in [*said, ("reward", own), ("eval_reward", held_out)]:
            x, y = run.metrics[metric].x, run.metrics[metric].y
            for kind, pattern in patterns.items():
                for texts in re.findall(pattern, sentence):
                    value, where = (float(text.replace(",", "")) for text in texts)
                    true = y[x == where if kind == "at" else x >= where].mean()
                    assert value == pytest.approx(true, rel=0.006), sentence
                    checked[kind] += 1
    assert min(checked["at"], checked["since"]) >= 10


@pytest.mark.slow
@pytest.mark.parametrize("tails", ["normal", "heavy"])
@pytest.mark.parametrize("correlation", [0, 0.9])
def test_at_most_5_percent_of_flat_runs_are_said_to_have_learned(correlation, tails):
    rng, shares = np.random.default_rng(3), {}
    for n in (8, 20, 50, 150, 600):
        size = (500, n + 100)
        shocks = rng.normal(size=size) if tails == "normal" else rng.standard_t(2.5, size)
        runs = [
            JudgedRun(run_of(reward=y[100:]), "reward")
            for y in lfilter([1], [1, -correlation], shocks)
        ]
        learned = np.mean([run.outcome == "learned" for run in runs])
        shares[n] = float(learned), float(np.mean([run.trend.direction != "none" for run in runs]))
    print(f"learned and any trend, correlation {correlation}, {tails} tails: {shares}")
    assert max(learned for learned, _ in shares.values()) <= 0.05
    assert max(moves for _, moves in shares.values()) <= 0.07


@pytest.mark.parametrize(
    ("n", "gain", "correlation", "least"), [(20, 5, 0, 0.6), (100, 2, 0, 0.9), (400, 3, 0.7, 0.9)]
)
def test_a_gain_in_the_first_third_is_seen(n, gain, correlation, least):
    rng, rise = np.random.default_rng(4), np.minimum(1, np.linspace(0, 3, n))
    runs = (run_of(reward=gain * rise + noise(rng, n, correlation)) for _ in range(200))
    seen = np.mean([JudgedRun(run, "reward").outcome == "learned" for run in runs])
    print(f"a gain of {gain} over {n} points, correlation {correlation}: {seen:.0%}")
    assert seen >= least


@pytest.mark.parametrize(
    ("columns", "judged"),
    [
        (["train/box_loss", "metrics/mAP50(B)", "metrics/mAP50-95(B)"], "metrics/mAP50-95(B)"),
        (["train/box_loss", "metrics/mAP_0.5:0.95", "val/box_loss"], "metrics/mAP_0.5:0.95"),
        (["Top Fitness", "best_fitness", "Mean Fitness"], "Mean Fitness"),
    ],
)
def test_detectors_and_populations_are_judged_by_their_own_measure(columns, judged):
    assert default_metric(columns) == judged


def test_a_failed_evaluation_is_told_with_the_training_loss_that_fell():
    run = run_of(val_acc=0.7 - STEP[:140] / 1000 + 0.005 * NOISE[:140], loss=LOSS)
    told = summarise(replace(run, evaluation="val_acc")).story
    assert re.fullmatch(r"Got worse: .* Meanwhile loss fell .*, a sign of overfitting\.", told)


def test_evaluations_that_swing_and_end_low_name_their_best():
    run = run_of(reward=LEARNS, eval_reward=[10, 300, 20, 320, 310, 15, 330, 12, 300, 9])
    assert (
        "after a best of 330 at step 7" in summarise(replace(run, evaluation="eval_reward")).story
    )


def test_a_loss_is_named_without_lightnings_suffix_and_is_not_said_to_gain():
    told = summary(train_loss_step=3 + 7 / STEP + 0.002 * NOISE).story
    assert told.startswith("Learned: train loss fell")
    assert "has fallen little" in told


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.9])
def test_flat_runs_just_above_zero_are_seldom_said_to_have_learned(correlation):
    """There a gain looks largest against the start."""
    rng = np.random.default_rng(5)
    for n in (12, 20, 40):
        runs = (run_of(reward=2 + noise(rng, n, correlation)) for _ in range(500))
        learned = np.mean([JudgedRun(run, "reward").outcome == "learned" for run in runs])
        print(f"learned, two deviations above zero, {n} points, {correlation}: {learned:.1%}")
        assert learned <= (0.07 if correlation else 0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "correlation", "bound"),
    [("lognormal reward", 0.9, 0.07), ("lognormal loss", 0.9, 0.07), ("wild loss", 0, 0.05)],
)
def test_a_burst_of_skewed_noise_is_seldom_taken_for_learning(shape, correlation, bound):
    for points in (25, 40, 300):
        assert share_learned(shape, points, correlation, runs=300) <= bound


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["resting on zero", "mostly on zero", "against a ceiling"])
def test_slow_noise_that_meets_a_bound_is_seldom_taken_for_learning(shape):
    shares = [share_learned(shape, points, 0.9, runs=500) for points in (20, 25, 30)]
    assert np.mean(shares) <= 0.07


def test_a_short_run_that_leaps_to_a_level_and_holds_it_has_learned():
    """Its level less than quadruples, and one leap alone could be slow noise."""
    reward = [270, 290, 280, 275, 965, 985, 960, 995, 940, 975]
    reward += [955, 990, 935, 970, 980, 950, 985, 945, 965, 930]
    assert JudgedRun(run_of(reward=reward), "reward").outcome == "learned"


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_a_flat_run_that_is_watched_is_seldom_called_worse_or_declining(correlation):
    rng, alarmed = np.random.default_rng(6), []
    for _ in range(100):
        y = noise(rng, 400, correlation)
        looks = (JudgedRun(run_of(reward=y[:n]), "reward") for n in range(20, 401, 20))
        alarmed.append(any(j.outcome == "worse" or verdict(j)[0] == "declining" for j in looks))
    print(f"ever worse or declining in 20 looks, correlation {correlation}: {np.mean(alarmed):.0%}")
    assert np.mean(alarmed) <= 0.05


def test_a_hacked_run_is_called_that_first_and_its_advice_is_about_the_hack():
    columns = grpo(np.random.default_rng(0))
    columns["eval_reward"] -= 0.4 * (STEP[:400] > 250)
    columns["kl"] += 9 * (STEP[:400] > 100)
    found = summarise(as_run(columns))
    assert [finding.kind for finding in found.findings] == ["suspected_hacking", "kl_spike"]
    assert found.story.startswith("Suspected hacking. ")
    assert found.headline.endswith("Also found: KL spike.")
    (told,) = told_as_one(found.findings)
    assert told.message.startswith(found.findings[0].message)
    assert told.advice == found.findings[0].advice


def test_a_sparse_reward_that_is_found_and_lost_is_a_warning():
    y = np.zeros(200)
    y[150:170] = 10 + NOISE[:20]
    assert [(f.kind, f.severity) for f in summary(reward=y).findings] == [("collapse", "warning")]
