"""What a sweep gives: its trials, its settings, and the sentences about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from rl_core.compare.settings import UNSET
from rl_core.curves.wording import number, plain
from rl_core.reading import Reading
from rl_core.sweeps.trials import FAILED, State
from rl_core.vocabulary import Better
from rl_core.wording import counted, listed


@dataclass(frozen=True)
class Trial:
    name: str
    #: None if it diverged, failed or ended before it had one.
    result: float | None
    tied_with_best: bool
    settings: Mapping[str, float | str] = field(hash=False)
    state: State
    #: How many trials had these very settings, and the mean of their results.
    seeds: int
    mean: float | None
    is_run: bool


@dataclass(frozen=True)
class Setting:
    name: str
    #: The share of the variance between trials that it explains.
    importance: float
    #: None if it changed only together with one that matters.
    matters: bool | None
    #: Of a number that matters, and of a category that does.
    best_range: tuple[float, float] | None
    best_values: tuple[float | str, ...]
    #: "log", "linear" or "category".
    scale: str
    #: The fitted result at some of its values, if it matters.
    fit: tuple[tuple[float | str, float], ...] = ()
    #: "lower" or "higher", if the result is best at that end of what was tried.
    look: str | None = None

    @property
    def best(self) -> str:
        if self.best_range and self.best_range[0] < self.best_range[1]:
            return f"between {shown(self.best_range[0])} and {shown(self.best_range[1])}"
        values = self.best_range[:1] if self.best_range else self.best_values
        return f"at {' or '.join(map(shown, values))}" if values else ""


@dataclass(frozen=True)
class Sweep:
    """Trials are best first, and settings most important first."""

    metric: str
    better: Better
    trials: tuple[Trial, ...]
    settings: tuple[Setting, ...]
    #: The trial to keep, and what its settings can be expected to give with a new seed.
    keep: str
    expected: float
    #: The trials whose settings are most worth more seeds.
    rerun: tuple[str, ...]
    #: The standard deviation of a result between seeds, and whether reruns measured it.
    noise: float
    is_noise_measured: bool
    #: The columns that go with the result, but may have been measured. They are left out.
    doubtful: tuple[str, ...] = ()
    #: The task that was judged, if trials on others were left out.
    task: str | None = None
    notes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = field(default=(), compare=False)

    @property
    def headline(self) -> str:
        return " ".join([*self._about_settings(), *self._about_trials(), *self._about_failures()])

    def _about_settings(self) -> list[str]:
        said = []
        if self.task:
            said.append(f"Only the trials on {self.task} are judged.")
        if self.doubtful:
            said.append(
                f"The result goes with {listed(self.doubtful)}, which may have been measured and "
                "not set, and so is left out until you name the settings."
            )
        has_rivals = len(self.settings) > 1 and not self.doubtful
        mattering = [setting for setting in self.settings if setting.matters]
        for place, setting in enumerate(mattering):
            how = " too" if place else " most" if has_rivals else ""
            said.append(f"{setting.name} matters{how}, and is best {setting.best}.")
            if setting.look:
                said.append(f"That is the end of what was tried, so try {setting.look} values.")
        if tied := [setting.name for setting in self.settings if setting.matters is None]:
            said.append(f"The cause may instead be {listed(tied)}, which changed in step.")
        trials = counted(len(self.trials), "trial")
        idle = [setting.name for setting in self.settings if setting.matters is False]
        if not mattering:
            other = "other " if self.doubtful else ""
            said.append(f"No {other}setting can be shown to matter in these {trials}.")
        elif idle:
            said.append(f"These {trials} show no effect of {listed(idle)}.")
        return said

    def _about_trials(self) -> list[str]:
        kept = next(trial for trial in self.trials if trial.name == self.keep)
        assert kept.result is not None
        said = f"Keep {kept.name}, with {number(kept.result)} in {plain(self.metric)}"
        if number(self.expected) != number(kept.result):
            said += f", though a new seed may give about {number(self.expected)}"
        firsts = {tuple(t.settings.items()): t for t in reversed(self.trials) if t.tied_with_best}
        rivals = [t.name for t in self.trials if firsts.get(tuple(t.settings.items())) is t]
        rivals.remove(kept.name)
        if not rivals:
            return [f"{said}.", "It is ahead of all other settings by more than the noise."]
        sentences = [f"{said}.", f"It cannot be told from {listed(rivals)}."]
        if self.rerun:
            sentences.append(f"Rerun {listed(self.rerun)} with more seeds.")
        return sentences

    def _about_failures(self) -> list[str]:
        """Of the trial to keep, and of the one with the best result."""
        said = []
        kept = next(trial for trial in self.trials if trial.name == self.keep)
        top = self.trials[0]
        for trial in [kept] if top.settings == kept.settings else [kept, top]:
            failed = sum(t.state in FAILED and t.settings == trial.settings for t in self.trials)
            share = f"{failed} of the {trial.seeds} seeds with its settings failed or diverged."
            if failed and trial is kept:
                said.append(f"{trial.name} is a risk: {share}")
            elif failed:
                said.append(f"{trial.name} has the best result, but {share}")
        return said

    @property
    def method(self) -> str:
        source = "the spread between trials with the same settings"
        if not self.is_noise_measured:
            source = "what the fit leaves unexplained, which is more than the seeds alone would"
        return (
            f"{self.better.capitalize()} {plain(self.metric)} counts as better. A setting matters "
            "if a smooth fit explains more than it does of shuffled results, allowing for the "
            f"number of settings. A result's noise is {number(self.noise)}, going by {source}."
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each trial, with a column for each setting."""
        frame = pd.DataFrame(
            {
                "Trial": [trial.name for trial in self.trials],
                "Standing": [self.standing(trial) for trial in self.trials],
                "Result": pd.Series([trial.result for trial in self.trials], dtype=float),
            }
        )
        if any(trial.seeds > 1 for trial in self.trials):
            frame["Seeds"] = [trial.seeds for trial in self.trials]
            frame["Their mean"] = pd.Series([trial.mean for trial in self.trials], dtype=float)
        for setting in self.settings:
            values = [trial.settings.get(setting.name) for trial in self.trials]
            is_text = any(isinstance(value, str) for value in values)
            column = [None if v is None else shown(v) for v in values] if is_text else values
            title = f"{setting.name} (setting)" if setting.name in frame else setting.name
            frame[title] = pd.Series(column, dtype=object if is_text else float)
        return frame

    def standing(self, trial: Trial) -> str:
        if trial.name == self.keep:
            return "Keep"
        if trial.tied_with_best:
            return "Tied with the best"
        return "Behind" if trial.state == "complete" else trial.state.capitalize()

    def settings_frame(self) -> pd.DataFrame:
        verdicts = {True: "Yes", False: "Not shown", None: "Cannot be told apart"}
        rows = [(s.name, verdicts[s.matters], s.best or None, s.importance) for s in self.settings]
        return pd.DataFrame(rows, columns=["Setting", "Matters", "Best", "Explains"])


def shown(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return UNSET if value is None else value
    # Three digits would make 0.9995 into 1.
    return f"{value:.5g}" if 0.99 < value < 1 else number(value)
