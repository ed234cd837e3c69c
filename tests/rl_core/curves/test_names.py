import pytest

from rl_core.curves import names


@pytest.mark.parametrize(
    ("columns", "reward"),
    [
        ("format_reward_avg reward_std best_reward_mean reward_avg", "reward_avg"),
        ("running_reward_mean reward_max reward_mean", "reward_mean"),
        ("eval/reward train/reward", "train/reward"),
        ("rewards/format/mean reward", "reward"),
        ("StdEpRet AverageTestEpRet AverageEpRet", "AverageEpRet"),
        ("loss score charts/episodic_return", "charts/episodic_return"),
        ("loss eval_acc eval_reward", "eval_reward"),
        ("lr loss success_rate", "success_rate"),
        ("lr loss", "loss"),
        ("r_squared reward_std", None),
    ],
)
def test_the_plainest_reward_name_is_the_default_metric(columns, reward):
    assert names.default_metric(columns.split()) == reward


def test_an_evaluation_loss_is_not_the_evaluation_metric():
    assert names.evaluation_metric(["eval_loss", "accuracy", "eval_acc"]) == "eval_acc"


def test_counters_are_ranked_and_lookalikes_left_out():
    columns = ["total_steps", "batch_size", "epoch", "avg_steps", "steps", "Episode", "global_step"]
    assert names.x_candidates(columns) == [
        "global_step",
        "Episode",
        "steps",
        "epoch",
        "total_steps",
    ]


def test_components_are_known_by_their_prefix():
    columns = ["rewards/format/mean", "rewards/format/std", "rewards/len", "rewards/mean", "reward"]
    assert [names.component_name(name) for name in columns] == ["format", None, "len", None, None]
