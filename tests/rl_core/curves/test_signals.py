import numpy as np
import pytest

from rl_core.curves import signals
from tests.rl_core.curves.simulated import as_run

DECOYS = (
    *("entropy_coeff", "train/ent_coef", "train/ent_coef_loss", "cross_entropy", "kl_coef"),
    *("info/learner/default_policy/learner_stats/cur_kl_coeff", "target_kl", "eval_kl"),
    *("rollout/ep_len_mean", "EpLen", "episode_len_mean", "prompt_length/mean", "tokens_per_sec"),
    *("completions/max_length", "timing_per_token_ms/gen", "rewards/response_length/mean"),
    *("clip_ratio/region_mean", "train/clip_fraction", "prompt_length/clip_ratio"),
    *("zero_reward_fraction", "rewards/format/std", "eval_reward_std", "StdEpRet", "train/std"),
)
NAMES = {
    signals.entropy: (
        *("entropy", "actor/entropy", "actor/entropy_loss", "losses/entropy", "Entropy"),
        *("info/learner/default_policy/learner_stats/entropy", "entropy_avg"),
    ),
    lambda run: next(iter(signals.divergences(run)), None): (
        *("kl", "objective/kl", "actor/kl_loss", "actor/ppo_kl", "train/approx_kl", "KL"),
        "learners/default_policy/mean_kl_loss",
    ),
    signals.completion_length: (
        *("completion_length", "train/completions/mean_length", "response_length/mean"),
        *("avg_response_len", "output_tokens"),
    ),
    signals.truncated_share: (
        *("completions/clipped_ratio", "response_length/clip_ratio", "truncation_rate"),
    ),
    signals.tied_groups: (
        *("frac_reward_zero_std", "train/reward_std", "adv_std", "critic/advantages/max"),
        *("zero_gradient_group_fraction", "mean_reward_group_std"),
    ),
}


def run_with(*names):
    return as_run({name: [0.5, 0.25] for name in ("reward", *names)})


@pytest.mark.parametrize(("find", "name"), [(f, n) for f, names in NAMES.items() for n in names])
def test_each_tools_name_is_found_among_lookalikes(find, name):
    assert find(run_with(*DECOYS)) is None
    assert find(run_with(*DECOYS, name)).name == name


@pytest.mark.parametrize(
    "name",
    [
        "train/clip_fraction",
        "ClipFrac",
        "actor/pg_clipfrac",
        "clip_ratio/region_mean",
        "clip_ratio",
    ],
)
def test_the_policys_clipped_share_is_found_among_other_clipping(name):
    others = (
        *("train/clip_range", "critic/vf_clipfrac", "val/clipfrac_avg", "actor/pg_clipfrac_lower"),
        *("completions/clipped_ratio", "response_length/clip_ratio", "prompt_length/clip_ratio"),
        *("clip_ratio/high_max", "clip_ratio/low_mean", "grad_clip_fraction"),
    )
    assert signals.clipped_share(run_with(*others)) is None
    assert signals.clipped_share(run_with(*others, name)).name == name


def test_a_constant_clip_ratio_is_a_setting():
    assert signals.clipped_share(as_run({"reward": [0, 1], "clip_ratio": [0.6, 0.6]})) is None


@pytest.mark.parametrize("name", ["grad_norm", "actor/grad_norm", "learner/grad_gnorm", "GradNorm"])
def test_a_gradients_norm_is_found_among_other_norms(name):
    run = run_with("max_grad_norm", "learner/var_gnorm", "param_norm", "grad_norm/layer_3", name)
    assert [signal.name for signal in signals.gradient_norms(run)] == [name]


def test_the_entropy_loss_of_stable_baselines_is_minus_the_entropy():
    run = as_run({"reward": [0, 1], "train/entropy_loss": [-0.69, -0.5]})
    assert np.array_equal(signals.entropy(run).series.y, [0.69, 0.5])


def test_the_share_of_tied_groups_is_preferred_to_a_spread_over_the_batch():
    run = run_with("reward_std", "frac_reward_zero_std")
    assert signals.tied_groups(run).name == "frac_reward_zero_std"
