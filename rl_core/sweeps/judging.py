"""From a study's trials to what matters in them, and which of them to keep."""

from collections.abc import Mapping, Sequence
from math import isfinite

import numpy as np
import scipy

from rl_core.compare.settings import UNSET, canonical, may_be_a_name, varying
from rl_core.confidence import ALPHA
from rl_core.reading import Refusal
from rl_core.sweeps.effects import Axis, Effect, Surface, Value, effects, tamed
from rl_core.sweeps.measured import left_out
from rl_core.sweeps.result import Setting, Sweep, Trial
from rl_core.sweeps.trials import FAILED, FEWEST_TRIALS, Study, Tried, projected
from rl_core.typing import BoolArray, FloatArray
from rl_core.wording import counted, listed

#: With this many seeds, a trial is not worth running again.
_ENOUGH_SEEDS, _MOST_RERUNS = 3, 3
_FIT_POINTS = 60
#: A value is among the best if its fit is within the noise of the top, and within these shares of
#: the setting's whole effect at least and at most.
_NEAR_THE_TOP = np.array([0.05, 0.25])
_HOW_STATES_COUNT = {
    "pruned": "were pruned, and count with the result that they were heading for",
    "stopped early": "stopped early, and count with their last result",
    "diverged": "diverged, and count as the worst",
    "failed": "failed, and count as the worst",
    "running": "are still running, and are left out",
}


def judge_sweep(study: Study) -> Sweep:
    """Say which settings matter, and which trial to keep.

    Trials with the same settings are seeds of one experiment, and count as one by their mean.
    """
    if study.better is None:
        why = f"Nothing shows whether a higher or a lower {study.metric} is better."
        raise Refusal(why, ("--higher-is-better",))
    sign = 1 if study.better == "higher" else -1
    trials = [trial for trial in study.trials if trial.state != "running"]
    known = {name: sign * result for name, result in projected(trials).items()}
    worst = min(known.values(), default=0.0)
    each = tamed(np.array([known.get(trial.name, worst) for trial in trials] or [0.0]))[1]
    configs = [trial.settings for trial in trials]
    varied = varying(configs)
    labels = [] if study.is_stated else [name for name in varied if may_be_a_name(name, configs)]
    varied = [name for name in varied if name not in labels]
    names, doubtful, set_aside = _settings(study, trials, varied, each)
    groups: dict[tuple[Value, ...], list[Tried]] = {}
    for trial in trials:
        groups.setdefault(tuple(_value(trial, name) for name in names), []).append(trial)
    seeds = list(groups.values())
    _check(study, seeds, [*set_aside, *labels])
    results = [np.array([known.get(trial.name, worst) for trial in own]) for own in seeds]
    is_eligible = np.array([any(map(_can_be_kept, own)) for own in seeds])
    # The seed that survived does not speak for settings under which most fail.
    mostly_fail = np.array([2 * sum(t.state in FAILED for t in own) > len(own) for own in seeds])
    if (is_eligible & ~mostly_fail).any():
        is_eligible &= ~mostly_fail
        for place in np.flatnonzero(mostly_fail):
            results[place][:] = worst
    means = np.array([own.mean() for own in results])
    axes = {
        name: Axis(values, study.on_log_scale.get(name))
        for name, values in zip(names, zip(*groups, strict=True), strict=True)
    }
    counts = np.array([len(own) for own in seeds])
    to_fit, found = tamed(means)[0], _effects(axes, results)
    mattering = {name: axes[name] for name in axes if found[name].matters}
    surface = Surface(mattering, to_fit)
    noise, freedom, is_measured = _noise(results, to_fit, surface.predicted, is_eligible)
    expected = _expected(to_fit, surface.predicted, noise**2 / counts, is_measured)
    # Of two that are close, the one with more seeds is the safer to keep.
    best = int(np.argmax(np.where(is_eligible, means - noise / np.sqrt(counts), -np.inf)))
    t = scipy.special.stdtrit(freedom, 1 - ALPHA / 2)
    margins = t * noise * np.sqrt(1 / counts + 1 / counts[best])
    is_tied = is_eligible & (means[best] - means <= margins)
    # A trial is also behind if its neighbours show that its settings are.
    doubt = 2 * max(noise, float(np.std(to_fit - surface.predicted)))
    is_tied &= (surface.predicted[best] - surface.predicted <= doubt) | (means >= means[best])
    rerun = _worth_rerunning(best, is_tied, counts, expected + to_fit)
    judged = [
        _trial(trial, names, len(own), sign * float(mean), bool(tied))
        for own, mean, tied in zip(seeds, means, is_tied, strict=True)
        for trial in own
    ]
    judged.sort(key=lambda trial: (trial.result is None, -sign * (trial.result or 0)))
    settings = [_setting(name, axes[name], found[name], surface, noise, sign) for name in names]
    notes = []
    if measured := [name for name in set_aside if name not in doubtful]:
        notes.append(f"Left out, as they seem measured and not set: {listed(measured, 8)}.")
    if labels:
        notes.append(
            f"Left out, as they differ in every trial, like names: {listed(labels, 8)}. "
            "If one was chosen, name all the settings, as with --setting."
        )
    return Sweep(
        metric=study.metric,
        better=study.better,
        trials=tuple(judged),
        settings=tuple(sorted(settings, key=lambda own: (not own.matters, -own.importance))),
        keep=_best_of(seeds[best], sign),
        expected=sign * float(min(expected[best], means[best])),
        rerun=tuple(_best_of(seeds[place], sign) for place in rerun),
        noise=noise,
        is_noise_measured=is_measured,
        doubtful=tuple(doubtful),
        task=study.task,
        notes=(*_state_notes(study.trials), *notes, *study.notes),
        readings=study.readings,
    )


def _settings(
    study: Study, trials: Sequence[Tried], names: Sequence[str], results: FloatArray
) -> tuple[list[str], list[str], list[str]]:
    """The settings, the columns that would matter if they were settings, and all left out."""
    axes = {name: Axis(tuple(_value(trial, name) for trial in trials)) for name in names}
    measured, unsure = left_out(axes, study.unmarked, results)
    candidates = {name: axes[name] for name in names if name not in measured}
    found = effects(candidates, results) if unsure else {}
    doubtful = [name for name in unsure if found[name].matters is not False]
    return [name for name in candidates if name not in unsure], doubtful, [*unsure, *measured]


def _effects(axes: Mapping[str, Axis], results: Sequence[FloatArray]) -> dict[str, Effect]:
    """Each setting's effect.

    In a grid, each seed is evidence. Elsewhere, its settings are one draw however often run.
    """
    values = sum(len(set(axis.values)) - 1 for axis in axes.values())
    if values >= len(results):
        return effects(axes, tamed(np.array([own.mean() for own in results]))[1])
    places = [place for place, own in enumerate(results) for _ in own]
    by_seed = {n: Axis(tuple(a.values[p] for p in places), a.stated_log) for n, a in axes.items()}
    return effects(by_seed, tamed(np.concatenate(results))[1])


def setting_flags(names: Sequence[str]) -> list[str]:
    """What names these as the settings on the command line."""
    return [part for name in names for part in ("--setting", name)]


def _value(trial: Tried, name: str) -> Value:
    if name not in trial.settings:
        return None
    value = canonical(trial.settings[name])
    return value if isinstance(value, str) or isfinite(value) else trial.settings[name]


def _can_be_kept(trial: Tried) -> bool:
    return trial.result is not None and trial.state in ("complete", "stopped early")


def _check(study: Study, seeds: Sequence[Sequence[Tried]], set_aside: Sequence[str]) -> None:
    if len(seeds) < FEWEST_TRIALS <= len(study.trials) and set_aside:
        why = f"Name the settings, since these may be names or measures: {listed(set_aside, 8)}."
        raise Refusal(why, setting_flags(varying([trial.settings for trial in study.trials])))
    if len(seeds) < FEWEST_TRIALS:
        raise Refusal(
            f"A sweep needs at least {FEWEST_TRIALS} trials with different settings, and these "
            f"{counted(len(study.trials), 'trial')} have {len(seeds)}. Settings are read from a "
            "run's log, from a file such as config.json beside it, or from Optuna's database.",
            command="compare",
        )
    if not any(map(_can_be_kept, study.trials)):
        raise Refusal(f"No trial has finished with a value of {study.metric}.")


def _noise(
    results: Sequence[FloatArray], means: FloatArray, predicted: FloatArray, is_whole: BoolArray
) -> tuple[float, int, bool]:
    """That of one result, its degrees of freedom, and whether it comes from reruns.

    It is taken among the better trials, since those that never learn all end alike.
    """
    places = np.flatnonzero(is_whole) if is_whole.sum() >= FEWEST_TRIALS else np.arange(len(means))
    half = max(8, len(places) // 2)
    better = places[np.argsort(-means[places], kind="stable")[:half]]
    freedom = sum(len(results[place]) - 1 for place in better.tolist())
    if freedom >= 3:
        squares = sum(len(results[place]) * results[place].var() for place in better)
        return float(np.sqrt(squares / freedom)), freedom, True
    # The fit says which are better, whatever their luck.
    if predicted @ (means - means.mean()) > 0:
        places = places[np.argsort(-predicted[places], kind="stable")[:half]]
    errors = (means - predicted)[places] * np.sqrt(list(map(len, results)))[places]
    return float(np.sqrt(np.mean(errors**2))), len(places) - 1, False


def _expected(
    means: FloatArray, predicted: FloatArray, variances: FloatArray, is_measured: bool
) -> FloatArray:
    """Each mean drawn towards the fit, by the share of its distance that noise explains.

    The best of many trials was probably lucky, so its own result would promise too much.
    """
    real = max(0.0, float(np.mean((means - predicted) ** 2 - variances))) if is_measured else 0.0
    trust = real / (real + variances) if real else 0.0
    return predicted + trust * (means - predicted)


def _worth_rerunning(
    best: int, is_tied: BoolArray, counts: FloatArray, promise: FloatArray
) -> list[int]:
    if is_tied.sum() < 2:
        return []
    order = dict.fromkeys([best, *np.argsort(-promise, kind="stable").tolist()])
    return [at for at in order if is_tied[at] and counts[at] < _ENOUGH_SEEDS][:_MOST_RERUNS]


def _best_of(seeds: Sequence[Tried], sign: int) -> str:
    return max(filter(_can_be_kept, seeds), key=lambda trial: sign * (trial.result or 0)).name


def _trial(trial: Tried, names: Sequence[str], seeds: int, mean: float, is_tied: bool) -> Trial:
    values: Mapping[str, Value] = {name: _value(trial, name) for name in names}
    return Trial(
        name=trial.name,
        result=trial.result,
        tied_with_best=is_tied and _can_be_kept(trial),
        settings={name: value for name, value in values.items() if value is not None},
        state=trial.state,
        seeds=seeds,
        mean=mean if seeds > 1 else trial.result,
        is_run=trial.is_run,
    )


def _setting(
    name: str, axis: Axis, effect: Effect, surface: Surface, noise: float, sign: int
) -> Setting:
    scale = "log" if axis.is_log else "linear" if axis.is_numeric else "category"
    if not effect.matters:
        return Setting(name, effect.importance, effect.matters, None, (), scale)
    tried: list[Value] = list(axis.levels)
    if None in axis.values:
        tried.append(None)
    heights = surface.along(name, tried)
    is_near = heights >= heights.max() - np.clip(noise, *(_NEAR_THE_TOP * np.ptp(heights)))
    named = [UNSET if value is None else value for value in tried]
    top = int(heights.argmax())
    fit = tuple(zip(named, (sign * heights).tolist(), strict=True))
    if not axis.is_numeric or top >= len(axis.numbers):
        best = tuple(value for value, near in zip(named, is_near, strict=True) if near)
        fit = fit if not axis.is_numeric else _curve(name, axis, surface, sign)
        return Setting(name, effect.importance, True, None, best, scale, fit)
    low = high = top
    while low > 0 and is_near[low - 1]:
        low -= 1
    while high + 1 < len(axis.numbers) and is_near[high + 1]:
        high += 1
    look = {0: "lower", len(axis.numbers) - 1: "higher"}.get(top)
    return Setting(
        name=name,
        importance=effect.importance,
        matters=True,
        best_range=(axis.numbers[low], axis.numbers[high]),
        best_values=(),
        scale=scale,
        fit=_curve(name, axis, surface, sign),
        look=None if look == "lower" and axis.numbers[0] == 0 else look,
    )


def _curve(name: str, axis: Axis, surface: Surface, sign: int) -> tuple[tuple[float, float], ...]:
    """The fitted result along one setting. Between a few values of a grid, nothing is known."""
    spaced = np.geomspace if axis.is_log else np.linspace
    values = spaced(axis.numbers[0], axis.numbers[-1], _FIT_POINTS).tolist()
    values = axis.numbers if len(axis.numbers) < 8 else values
    return tuple(zip(values, (sign * surface.along(name, values)).tolist(), strict=True))


def _state_notes(trials: Sequence[Tried]) -> list[str]:
    states = {trial.state for trial in trials}
    return [
        f"Trials that {how}: {listed([t.name for t in trials if t.state == state])}."
        for state, how in _HOW_STATES_COUNT.items()
        if state in states
    ]
