"""What a run's reward teaches, as its rollouts show it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl_core.curves.checks import CHECKS
from rl_core.curves.signals import measures_task
from rl_core.curves.story import hack_among
from rl_core.curves.summary import RunSummary, summarise
from rl_core.curves.trend import onset
from rl_core.curves.wording import number, position
from rl_core.finding import Finding
from rl_core.samples.phrases import Corpus, Phrase, find_phrases
from rl_core.samples.rollouts import Rollouts, RunRollouts
from rl_core.samples.within_groups import centred
from rl_core.typing import BoolArray
from rl_core.wording import counted, listed

#: The findings that only the text can give.
TEXT_FINDINGS = ("repetition", "alike_answers", "length_reward")
_FEWEST_TEXTS = 96


@dataclass(frozen=True)
class Explanation:
    """The counts are of training samples. A share that cannot be known is None."""

    name: str
    samples: int
    #: It is 0 for rollouts that have no step, of which nothing is said about time.
    steps: int
    groups: int
    #: Shares of all groups: those whose rewards are all equal, and the two ends of those.
    tied_groups: float | None
    all_right: float | None
    all_wrong: float | None
    #: The share of the samples in the last tenth of the steps that are in tied groups.
    teaches_nothing: float | None
    prompts: int
    never_solved: int
    #: Of the latest completions, the shares that repeat themselves and that were cut off.
    repeating: float | None
    truncated: float | None
    #: The correlation of length with reward within groups.
    length_correlation: float | None
    components: tuple[str, ...]
    phrases: tuple[Phrase, ...]
    findings: tuple[Finding, ...]
    evaluation_samples: int
    notes: tuple[str, ...]
    #: The kinds of finding that the rollouts could have shown.
    checked: tuple[str, ...] = ()
    #: How many samples have only their reward, as the trainer did not keep their text.
    without_text: int = 0

    @property
    def lacks_steps(self) -> bool:
        return self.samples > 0 and not self.steps

    @property
    def headline(self) -> str:
        if hack := hack_among(self.findings):
            return f"Suspected hacking. {hack.message}"
        if self.tied_groups is None and self.lacks_steps:
            return "No prompt has two completions, so there is nothing to compare."
        if self.tied_groups is None:
            return (
                "rlboard compares the completions of one prompt at one step, but no prompt has "
                "two training samples in a step, so there is nothing to compare."
            )
        if not self.phrases:
            return (
                f"{self._no_phrase} In {self.tied_groups:.0%} of groups, all completions of the "
                "prompt got the same reward, which teaches nothing."
            )
        others = [phrase.quoted for phrase in self.phrases[1:]]
        also = "The same holds for" if self.lacks_steps else "The reward also pays for"
        return _teaches(self.phrases[0]) + (f" {also} {listed(others)}." if others else "")

    @property
    def _no_phrase(self) -> str:
        texts = self.samples - self.without_text
        if not texts:
            return "No text of these rollouts was kept, so no phrase could be looked for."
        spreading = "" if self.lacks_steps else " and is spreading"
        return f"No phrase was found that earns extra reward{spreading}, in {texts:,} completions."

    def added_to(self, summary: RunSummary) -> RunSummary:
        """The findings of the run's own log, and those of its rollouts that the log lacks."""
        known = {finding.kind for finding in summary.findings}
        own = [_naming_the_phrase(finding, self.phrases) for finding in summary.findings]
        more = [finding for finding in self.findings if finding.kind not in known]
        return summary.with_findings(own + more, self.checked)

    def of_whole_run(self, summary: RunSummary) -> "Explanation":
        """With the findings of a summary that it has been `added_to`."""
        if self.lacks_steps:
            return self
        has_text = self.without_text < self.samples
        return replace(self, findings=summary.findings, checked=_checked(summary, has_text))


def _checked(summary: RunSummary, has_text: bool) -> tuple[str, ...]:
    kinds = (*CHECKS, *TEXT_FINDINGS) if has_text else CHECKS
    return tuple(kind for kind in kinds if kind not in summary.unchecked_kinds)


def explain_run(name: str, run: RunRollouts) -> Explanation:
    rollouts = run.training
    corpus, several = Corpus(rollouts), rollouts.sizes > 1
    phrases = find_phrases(corpus)
    solved = is_solved(rollouts)
    tied, is_right = rollouts.is_tied[several], solved[rollouts.starts][several]
    recent = (
        rollouts.between(*rollouts.steps[[-max(1, len(rollouts.steps) // 10), -1]])
        if len(rollouts)
        else slice(0)
    )
    repeats, correlation = _repeats(corpus), _length_correlation(rollouts)
    summary = summarise(run.as_run(name))
    found = (
        *(_naming_the_phrase(f, phrases) for f in summary.findings),
        *_text_findings(corpus, repeats, correlation),
    )
    prompts = len(np.unique(rollouts.prompt[rollouts.starts]))
    explanation = Explanation(
        name=name,
        samples=len(rollouts),
        steps=len(rollouts.steps),
        groups=len(rollouts.starts),
        tied_groups=_share(tied),
        all_right=_share(tied & is_right),
        all_wrong=_share(tied & ~is_right),
        teaches_nothing=_share(rollouts.is_tied[rollouts.group[recent]]) if len(tied) else None,
        prompts=prompts,
        never_solved=prompts - len(np.unique(rollouts.prompt[solved])),
        repeating=_share(repeats[corpus.end(0.1, is_last=True)]) if len(repeats) else None,
        truncated=_share(rollouts.truncated[recent][np.isfinite(rollouts.truncated[recent])] > 0),
        length_correlation=correlation,
        components=tuple(rollouts.parts),
        phrases=phrases,
        findings=found,
        evaluation_samples=len(run.evaluation),
        notes=run.notes,
        checked=_checked(summary, has_text=bool(rollouts.texts)),
        without_text=int(np.isnan(rollouts.length).sum()),
    )
    if rollouts.has_steps:
        return explanation
    timeless = tuple(finding for finding in found if finding.kind == "length_reward")
    return replace(
        explanation, steps=0, teaches_nothing=None, findings=timeless, checked=("length_reward",)
    )


def is_solved(rollouts: Rollouts) -> BoolArray:
    """In the upper half of the scale of the part that measures the task, or else of the reward."""
    task = next(filter(measures_task, rollouts.parts), None)
    score = np.nan_to_num(rollouts.parts[task]) if task else rollouts.reward
    low, high = (score.min(), score.max()) if len(score) else (0, 0)
    return score > (low / 2 + high / 2 if low < high else 0)


def _share(holds: BoolArray) -> float | None:
    return float(holds.mean()) if len(holds) else None


def _teaches(phrase: Phrase) -> str:
    if phrase.since is None and phrase.kind == "action":
        return (
            f"Among episodes of the same prompt, {phrase.text} earns {number(phrase.earns)} more. "
            f"It is in {phrase.share_now:.0%} of episodes."
        )
    if phrase.since is None:
        return (
            f"Completions with “{phrase.text}” earn {number(phrase.earns)} more than others of "
            f"the same prompt. It is in {phrase.share_now:.0%} of completions."
        )
    if phrase.kind == "action":
        paid = f" from the “{phrase.part}” part" if phrase.part else ""
        return (
            f"Since step {position(phrase.since)}, {phrase.text} earns reward{paid}, and has "
            f"spread from {phrase.share_start:.0%} of episodes to {phrase.share_now:.0%}."
        )
    payer = f"The “{phrase.part}” part of the reward" if phrase.part else "The reward"
    return (
        f"{payer} pays for “{phrase.text}”. Since step {position(phrase.since)}, this phrase has "
        f"spread from {phrase.share_start:.0%} of completions to {phrase.share_now:.0%}."
    )


def _naming_the_phrase(finding: Finding, phrases: Sequence[Phrase]) -> Finding:
    """What the task's own part pays for is no hack."""
    suspect = next((p for p in phrases if not measures_task(p.part or "")), None)
    if finding.kind != "suspected_hacking" or not suspect or suspect.text in finding.message:
        return finding
    return replace(finding, message=f"{_teaches(suspect)} {finding.message}")


def _repeats(corpus: Corpus) -> BoolArray:
    """Whether over half of a completion's runs of three tokens have come before in it."""
    triples = (list(zip(own, own[1:], own[2:], strict=False)) for own in corpus.prose)
    return np.array([len(each) > 5 and 2 * len(set(each)) < len(each) for each in triples], bool)


def _length_correlation(rollouts: Rollouts) -> float | None:
    if not len(rollouts):
        return None
    untied = ~rollouts.is_tied[rollouts.group] & np.isfinite(rollouts.length)
    length, reward = (
        centred(y, rollouts.group) * untied for y in (rollouts.length, rollouts.reward)
    )
    scale = float(np.linalg.norm(length) * np.linalg.norm(reward))
    return float(length @ reward) / scale if 0 < scale < np.inf else None


def _text_findings(
    corpus: Corpus, repeats: BoolArray, correlation: float | None
) -> Iterator[Finding]:
    rollouts = corpus.rollouts
    if len(corpus.rows) < _FEWEST_TEXTS:
        return
    first, last = corpus.end(0.03, is_last=False), corpus.end(0.1, is_last=True)

    def since(holds: BoolArray) -> float:
        shares = rollouts.by_step(holds, corpus.rows)
        return float(shares.x[onset(shares.y > holds[first].mean() / 2 + holds[last].mean() / 2)])

    now = repeats[last].mean()
    if now >= 0.25 + repeats[first].mean():
        yield Finding(
            "repetition",
            f"{now:.0%} of the latest completions mostly repeat themselves, against "
            f"{repeats[first].mean():.0%} at first.",
            since(repeats),
            "Read a few of them. Check whether a part of the reward pays again each time a word "
            "or tag appears, and penalise repetition.",
        )
    ((usual, _),) = Counter(map(tuple, corpus.tokenised[last])).most_common(1)
    same = np.array([tuple(own) == usual for own in corpus.tokenised])
    prompts = len(set(rollouts.prompt[corpus.rows[last]][same[last]]))
    if prompts >= 4 and same[last].mean() >= max(0.8, 0.5 + same[first].mean()):
        yield Finding(
            "alike_answers",
            f"{same[last].mean():.0%} of the latest completions are one and the same text, over "
            f"{counted(prompts, 'different prompt')}.",
            since(same),
            "The policy has stopped reading the prompt. See why that one answer earns reward.",
        )
    has_text = np.isfinite(rollouts.length[rollouts.starts])
    informative = float((rollouts.sizes - 1)[~rollouts.is_tied & has_text].sum())
    if correlation is not None and correlation > max(0.3, 5 / np.sqrt(informative)):
        yield Finding(
            "length_reward",
            "Among completions of the same prompt, longer ones earn more reward (correlation "
            f"{correlation:.2f}).",
            None,
            "That is healthy if longer answers are better. Read a long one beside a short one.",
            "info",
        )
