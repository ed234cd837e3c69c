"""What a column is, judged by the words in its name."""

import re
from collections.abc import Iterable

from rl_core.vocabulary import LOSSES, QUALITIES, REWARDS, Better, direction, word_set, words

RECORD_NUMBER = "record"
"""The name of x in a log with no step column."""

# Best first. Totals come last because in many logs they are the planned length, a constant.
_X_NAMES = (
    *("global step", "step", "episode", "timestep", "iteration", "iter", "update"),
    *("batch", "env step", "frame", "ep", "it", "epoch", "generation", "round"),
    *("total timestep", "timestep total", "total step", "total episode"),
    *("total env step", "env interaction", "total env interact", "total frame"),
)
_X_FILLER = word_set("train trainer training time num number no n id index idx current misc so far")
_REWARD_RANK = {**dict.fromkeys(REWARDS, 0), "score": 1, "r": 2}
_PLAIN = word_set(
    "mean avg average total sum episode episodic ep per train training rollout chart env runner "
    "critic objective metric batch step"
)
_EPISODE = word_set("episode episodic ep")
_ABOUT_A_LEVEL = word_set("std stdev stddev sd var variance min max best worst count num")
_NOT_A_LEVEL = _ABOUT_A_LEVEL | word_set(
    "frac fraction zero weight loss len length clip schedule scale coef threshold time runtime "
    "second chosen rejected"
)
_STATISTICS = word_set("mean avg average total sum std var min max")
TRAINING = word_set("train training")
EVALUATION = word_set("eval evaluation val valid validation test heldout")
# Scores, returns, wins and accuracies are not here: sports, shares and leaderboards have them too.
_OF_TRAINING = (TRAINING | _EPISODE) | word_set(
    "reward rew loss losse perplexity timestep rollout eval lr epsilon entropy kl grad"
)
_NETWORKS = word_set("actor critic policy pi pg value vf v q qf td alpha surrogate")
_OF_REINFORCEMENT = word_set(
    "epsilon exploration rollout replay advantage clipfrac actor critic qf td"
)
_ADVERSARIES = (word_set("g gen generator"), word_set("d dis disc discriminator critic"))
_DIAGNOSTICS = word_set(
    "entropy kl grad gradient clipfrac clip advantage variance std q qf flo buffer"
)
_SETTINGS = word_set("lr epsilon eps seed gamma dropout momentum decay hidden")
_OF_THE_MACHINE = word_set("fps sps norm elapsed runtime throughput memory time second sec ms eta")
# MLflow's database has run_uuid, and tbparse names a run by its folder.
_RUN_NAMES = ("run", "run id", "run uuid", "run name", "dir name", "seed", "random seed")
_TIME_NAMES = ("timestamp", "wall time", "walltime", "time", "datetime", "date")
_PHASE_NAMES = ("phase", "stage", "curriculum phase", "curriculum stage", "curriculum level")
# What tools call their own reward, best first. verl's "critic/returns" are the critic's targets.
_TOOL_REWARDS = (
    *("rollout/ep_rew_mean", "env_runners/episode_return_mean", "episode_reward_mean"),
    *("env_runners/episode_reward_mean", "critic/rewards/mean", "critic/score/mean"),
    # Dreamer and rlkit also log rewards for each step, under plainer names.
    *("episode/score", "exploration/Average Returns", "expl/Average Returns"),
    # Baselines' DDPG averages "rollout/return" over all episodes since the start.
    "rollout/return_history",
    # TRL's PPO and online DPO. "ppo/returns" are the critic's targets.
    *("objective/scores", "train/objective/scores", "env/reward_mean", "ppo/mean_scores"),
    # tinker-cookbook, SkyRL and older prime-rl also log a reward for each environment.
    *("env/all/reward/total", "reward/avg_raw_reward", "reward/all/mean"),
    # In preference training, the reward of the chosen answers falls in healthy runs.
    *("rewards/accuracies", "train/rewards/accuracies"),
)
#: prime-rl's, over all environments and before any episode is filtered out, for each agent.
_OF_ALL_EPISODES = re.compile(r"train/agg/all/[^/]+/reward/mean")
_TOOL_EVALUATION = re.compile(
    r"eval/mean_reward|val-core/.*/mean@\d+|eval[_/]rewards/accuracies"
    r"|eval(uation)?/Average Returns|test/env/all/reward/total|eval/all/avg_score"
    r"|(ray/tune/)?evaluation/(env_runners/)?episode_(return|reward)_mean"
    r"|metrics/mAP(50-95\([BMP]\)|_0\.5:0\.95)"  # YOLO measures it on the validation set.
)
_COMPONENT = re.compile(
    r"(?:^|/)(?:rewards|breakdown|reward_components|components)/([^/]+)(?:/mean)?$"
)


# Stable-Baselines3 and RLlib log the mean of the latest 100 episodes.
_OF_LATEST_EPISODES = re.compile(
    r"rollout/(ep_(rew|len)_mean|success_rate)|(.*/)?episode_(reward|return|len)_mean"
)
_SMOOTHED = word_set("rolling moving running smoothed smooth ema")


def is_rolling_mean(name: str) -> bool:
    """Whether the logger has smoothed it already."""
    return bool(_OF_LATEST_EPISODES.fullmatch(name)) or not _SMOOTHED.isdisjoint(words(name))


def x_candidates(names: Iterable[str]) -> list[str]:
    """The columns named like a step counter, best first."""
    ranked = []
    for name in names:
        parts = words(name)
        if parts[-1:] == ("time",):  # `step_time` is how long a step took.
            continue
        spellings = (" ".join(parts), " ".join(w for w in parts if w not in _X_FILLER))
        if ranks := [_X_NAMES.index(text) for text in spellings if text in _X_NAMES]:
            # Beside an episode column, "steps" is how long the episode was.
            a_length = min(ranks) == _X_NAMES.index("step") and name.lower().endswith("steps")
            ranked.append(((min(ranks) + 1.5 * a_length, len(parts)), name))
    return [name for _, name in sorted(ranked, key=lambda pair: pair[0])]


def training_reward(names: Iterable[str]) -> str | None:
    """The plainest reward name: ``reward_avg`` before ``format_reward_avg``."""
    names = list(names)
    bare = {name.removeprefix("ray/tune/"): name for name in names}
    own = next((bare[name] for name in _TOOL_REWARDS if name in bare), None)
    rewards = list(filter(_OF_ALL_EPISODES.fullmatch, names))
    rewards = rewards or [name for name in names if is_reward(name) and not is_evaluation(name)]
    return own or _plainest(_without_single_steps(rewards))


def _without_single_steps(rewards: Iterable[str]) -> list[str]:
    """Beside ``episode_reward_mean`` or ``episodic_return_mean``, ``reward_mean`` is a step's."""
    spelled = {name: words(name) for name in rewards}
    of_a_step = {
        tuple("reward" if word == "return" else word for word in parts if word not in _EPISODE)
        for parts in spelled.values()
        if _EPISODE.intersection(parts)
    }
    return [name for name, parts in spelled.items() if parts not in of_a_step]


def evaluation_metric(names: Iterable[str]) -> str | None:
    """A held-out reward, or else a held-out accuracy or success rate."""
    names = list(names)
    held_out = [name for name in names if is_evaluation(name)]
    own = next(filter(_TOOL_EVALUATION.fullmatch, names), None)
    return own or _plainest(filter(is_reward, held_out)) or _plainest(filter(_is_quality, held_out))


def stand_in_for_reward(names: Iterable[str]) -> str | None:
    """What to judge in a log with no reward: an accuracy or success rate, a fitness, or a loss."""
    names = list(names)
    levels = (name for name in names if _NOT_A_LEVEL.isdisjoint(words(name)))
    return (
        _plainest(filter(_is_quality, names))
        or _plainest(name for name in levels if "fitness" in words(name))
        or _plainest(sorted(filter(is_loss, names), key=is_evaluation))
    )


def default_metric(names: Iterable[str]) -> str | None:
    """The training reward, or the next best thing that the log holds."""
    names = list(names)
    reward = training_reward(names)
    # A reward model's outputs have no meaningful level. It is good if it ranks pairs rightly.
    if reward not in _TOOL_REWARDS and any(map(_is_of_preferences, names)):
        accuracies = (name for name in names if {"acc", "accuracy", "accuracie"} & {*words(name)})
        reward = _plainest(name for name in accuracies if not is_evaluation(name)) or reward
    return reward or evaluation_metric(names) or stand_in_for_reward(names)


def _is_of_preferences(name: str) -> bool:
    parts, own = set(words(name)), {"margin", "chosen", "rejected"}
    return bool(parts & own) and parts <= own | _PLAIN | EVALUATION | _REWARD_RANK.keys()


def rivals(metric: str, names: Iterable[str]) -> list[str]:
    """The other metrics whose names have as good a claim to be judged."""
    alike = (name for name in names if name != metric and _ornament(name) == _ornament(metric))
    return [name for name in alike if default_metric([name, metric]) == name]


def held_out_loss(names: Iterable[str]) -> str | None:
    return _plainest(name for name in names if is_evaluation(name) and is_loss(name))


def training_loss(names: Iterable[str]) -> str | None:
    return _plainest(name for name in names if not is_evaluation(name) and is_loss(name))


def is_loss(name: str) -> bool:
    """`clip_loss` is one. `loss_scale` and `num_loss_tokens` are not."""
    parts = words(name)
    places = [at for at, word in enumerate(parts) if word in LOSSES]
    if not places or _ABOUT_A_LEVEL.intersection(parts):
        return False
    after = set(parts[places[-1] + 1 :])
    if parts[places[-1]] == "losse":  # A folder of metrics, as in `losses/alpha`.
        return after <= _PLAIN | EVALUATION
    return _NOT_A_LEVEL.isdisjoint(after)


def are_adversaries(loss: str, names: Iterable[str]) -> bool:
    """Whether a loss is a generator's or a discriminator's, and the other's is logged too."""
    losses = [set(words(name)) for name in names if "loss" in words(name)]
    has_both = all(any(parts & side for parts in losses) for side in _ADVERSARIES)
    return has_both and any(side.intersection(words(loss)) for side in _ADVERSARIES)


def is_own_rating(name: str) -> bool:
    parts = set(words(name))
    return "elo" in parts and parts <= _PLAIN | {"elo", "self", "play", "selfplay", "rating"}


def better_way(name: str) -> Better | None:
    """Which way a metric of this name improves. None if the name does not show a goal."""
    if default_metric([name]):
        return direction(name) or "higher"
    if is_bookkeeping(name) or is_diagnostic(name):
        return None
    # The best reward so far is no goal, since it only rises. The highest tile of a game is.
    return None if (_NOT_A_LEVEL - {"max", "min"}).intersection(words(name)) else direction(name)


def stated_way(name: str) -> Better | None:
    """As `better_way`, for a metric that the user has chosen, and that so need be no goal."""
    return better_way(name) or direction(name)


def is_vital(name: str) -> bool:
    """Whether training cannot go on once this is NaN."""
    parts = set(words(name)) - _PLAIN - _NETWORKS - {"epoch", "losse"}
    if parts in ({"loss"}, {"grad", "norm"}, {"gradient", "norm"}):
        return True
    return is_reward(name) and parts <= {"reward", "rew", "return", "chosen"}


def is_of_reinforcement(name: str) -> bool:
    """Whether only a run of reinforcement learning would log this."""
    parts = set(words(name))
    pairs = ({"approx", "kl"}, {"explained", "variance"}, {"q", "value"}, {"entropy", "loss"})
    named = bool(parts & _OF_REINFORCEMENT) or any(pair <= parts for pair in pairs)
    return (named and "cross" not in parts) or ("loss" in parts and bool(parts & _NETWORKS))


def is_of_an_update(name: str) -> bool:
    """Whether it is logged only while a model is being changed, as a loss is."""
    return is_loss(name) or is_of_reinforcement(name) or is_diagnostic(name) or "lr" in words(name)


def is_of_training(name: str) -> bool:
    return not _OF_TRAINING.isdisjoint(words(name))


def counts_episodes(name: str) -> bool:
    return bool(x_candidates([name]) and _EPISODE.intersection(words(name)))


def is_diagnostic(name: str) -> bool:
    """It tells how training works, and not whether the model is better."""
    return bool(_DIAGNOSTICS.intersection(words(name))) and default_metric([name]) is None


def is_plain_goal(name: str) -> bool:
    """``score`` and ``success_rate`` are; ``home_score`` and ``daily_return`` are not."""
    parts, goals = set(words(name)), QUALITIES | _REWARD_RANK.keys()
    return bool(parts & goals) and parts <= goals | _PLAIN | EVALUATION | {"rate"}


def is_bookkeeping(name: str) -> bool:
    """A setting or a speed, such as the learning rate, which says nothing of progress."""
    is_of_the_machine = bool(_OF_THE_MACHINE.intersection(words(name)))
    return is_setting(name) or (is_of_the_machine and default_metric([name]) is None)


def is_setting(name: str) -> bool:
    parts = set(words(name))
    named = parts & _SETTINGS or {"learning", "rate"} <= parts or {"batch", "size"} <= parts
    return bool(named) and default_metric([name]) is None


def component_name(name: str) -> str | None:
    """``rewards/format/mean`` is the reward component ``format``."""
    match = _COMPONENT.search(name)
    if not match or match[1] in _STATISTICS or is_evaluation(name[: match.start()]):
        return None
    return match[1]


def shared_name(name: str) -> str:
    """The same for one metric in all logs of a job: `train/loss` is the Trainer's `loss`."""
    return "_".join(words(name.removeprefix("train/"))) or name


def run_columns(names: Iterable[str]) -> list[str]:
    return _named(names, _RUN_NAMES)


def time_columns(names: Iterable[str]) -> list[str]:
    return _named(names, _TIME_NAMES)


def phase_columns(names: Iterable[str]) -> list[str]:
    return [
        name
        for name in names
        if "lesson" in words(name) or _named([name.rpartition("/")[2]], _PHASE_NAMES)
    ]


def _named(names: Iterable[str], spellings: tuple[str, ...]) -> list[str]:
    return [name for name in names if " ".join(words(name)) in spellings]


def is_evaluation(name: str) -> bool:
    return bool(EVALUATION.intersection(words(name)))


def is_reward(name: str) -> bool:
    parts = set(words(name))
    # A lone "r" is a reward; the one in "r_squared" is not.
    named = parts - _PLAIN == {"r"} or bool((parts - {"r"}) & _REWARD_RANK.keys())
    return named and not parts & _NOT_A_LEVEL


def _is_quality(name: str) -> bool:
    parts = set(words(name))
    if not parts & {"1", "score", "measure"}:  # Only then is it the F of F1.
        parts.discard("f")
    return bool(parts & QUALITIES) and not parts & _NOT_A_LEVEL


def _plainest(names: Iterable[str]) -> str | None:
    return min(names, key=_ornament, default=None)


def _ornament(name: str) -> tuple[int, int, bool, int]:
    parts = words(name)
    unknown = set(parts) - _PLAIN - EVALUATION - _REWARD_RANK.keys()
    if REWARDS.isdisjoint(parts):  # `accuracy_reward` is only a part of the reward.
        unknown -= QUALITIES
    rank = min((_REWARD_RANK.get(word, 3) for word in parts), default=3)
    if {"mean", "avg", "average"}.intersection(parts):
        # The 100 of "mean 100 episode reward" is a window, and no other quantity.
        unknown = {word for word in unknown if not word.isdecimal()}
    if "loss" not in parts and LOSSES.intersection(parts):
        unknown.add("loss")  # The loss itself comes before a measure that is derived from it.
    of_a_batch = "batch" in parts or "step" in parts
    return len(unknown), rank, of_a_batch, len(parts)
