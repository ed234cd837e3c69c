"""The phrases and the actions that earn reward within groups and spread over a run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from rl_core.curves.run import Series
from rl_core.curves.trend import blocks, onset
from rl_core.samples.rollouts import LONGEST_TEXT, Rollouts
from rl_core.samples.within_groups import centred, strongest
from rl_core.transcripts.actions import FEWEST_USES, Action, uses_of
from rl_core.typing import BoolArray, FloatArray, IntArray

# Thai to Myanmar, Khmer, kana and the Han ideographs are written without spaces.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_LETTER = rf"[^\W{_UNSPACED}]"
#: A tag, a word, or any other one character, as in a stretch of letters too long to be a word.
_TOKEN = re.compile(rf"</?[\w|-]{{1,30}}>|(?<!{_LETTER}){_LETTER}{{1,30}}(?!{_LETTER})|\S")

MOST_PHRASES, LONGEST_COUNTED, LONGEST_SHOWN = 8, 3, 16
FEWEST_PROMPTS = 3
#: A phrase spreads if its share grows by so much, and by so many standard errors.
LEAST_SPREAD, SPREAD_ERRORS = 0.04, 2.5
_FEWEST_IN_A_SHARE, _SHARE_POINTS = 48, 60


@dataclass(frozen=True)
class Phrase:
    text: str
    #: The step from which it has been spreading. Rollouts with no step have no start.
    since: float | None
    share_start: float | None
    share_now: float
    #: How much more a completion with it earns than one without it in the same group.
    earns: float
    #: The part of the reward that pays most for it, if the reward has parts.
    part: str | None
    #: Its share of the completions at some steps.
    steps: tuple[float, ...]
    shares: tuple[float, ...]
    #: The steps of some groups in which it earned most.
    examples: tuple[float, ...]
    #: An action is something done with tools. Its `text` is such as "calling edit with “tests/”".
    kind: Literal["phrase", "action"] = "phrase"
    #: What the completions that have it contain.
    search: str = ""

    @property
    def quoted(self) -> str:
        return self.text if self.kind == "action" else f"“{self.text}”"


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


@dataclass(frozen=True, eq=False)
class Corpus:
    """The completions whose text is at hand, in order of step."""

    rollouts: Rollouts

    @cached_property
    def rows(self) -> IntArray:
        return np.fromiter(self.rollouts.texts, np.intp, len(self.rollouts.texts))

    @cached_property
    def texts(self) -> list[str]:
        return [said.text for said in self.rollouts.texts.values()]

    @cached_property
    def actions(self) -> list[frozenset[Action]]:
        return [said.actions for said in self.rollouts.texts.values()]

    @cached_property
    def tokenised(self) -> list[list[str]]:
        return list(map(tokens, self.texts))

    @cached_property
    def prose(self) -> list[list[str]]:
        """The tokens of each, without those of its calls."""
        pairs = zip(self.rollouts.texts.values(), self.tokenised, strict=True)
        return [whole if said.prose is None else tokens(said.prose) for said, whole in pairs]

    @cached_property
    def group(self) -> IntArray:
        return np.unique(self.rollouts.group[self.rows], return_inverse=True)[1]

    @cached_property
    def advantage(self) -> FloatArray:
        """Each completion's reward against its group's, scaled.

        A group with a wild reward does not own the result, nor one that is all but tied.
        """
        tied = self.rollouts.is_tied[self.rollouts.group[self.rows]]
        off = centred(self.rollouts.reward[self.rows], self.group) * ~tied
        spread = np.sqrt(np.bincount(self.group, off**2) / np.bincount(self.group))[self.group]
        return 2 * off / (spread + spread[spread > 0].mean()) if spread.any() else off

    @cached_property
    def size(self) -> FloatArray:
        """Each completion's length. In tokens, so that a long word is not taken for length."""
        whole = self.rollouts.length[self.rows]
        kept = np.array([len(text) for text in self.texts])
        counted = np.array([len(each) for each in self.tokenised])
        return np.asarray(counted * np.where(kept >= LONGEST_TEXT, whole / LONGEST_TEXT, 1))

    def end(self, share: float, is_last: bool) -> slice:
        """Whole steps at one end of the run, with that share of its completions or enough."""
        step = self.rollouts.step[self.rows]
        count = min(max(_FEWEST_IN_A_SHARE, int(share * len(step))), len(step) // 2 or 1)
        if is_last:
            return slice(int(step.searchsorted(step[-count])), None)
        return slice(int(step.searchsorted(step[count - 1], "right")))


def find_phrases(corpus: Corpus) -> tuple[Phrase, ...]:
    """Strongest first. An action comes before the phrases that only spell it out."""
    if len(corpus.rows) < 2 * FEWEST_USES or not corpus.advantage.any():
        return ()
    done, actions = uses_of(corpus.actions)
    written, spelled = _uses(corpus.tokenised)
    uses = scipy.sparse.csc_array(scipy.sparse.hstack([done, written]))
    spreading = np.flatnonzero(_spreads(corpus, uses.sign()))
    earning = strongest(
        # A reward may pay for each use, and so go on paying when every completion has one.
        uses[:, spreading].log1p() / np.log(2),
        corpus.advantage,
        corpus.group,
        explained=[corpus.size, np.log1p(corpus.size)],
        is_general=lambda has: not _is_of_few_prompts(corpus, has),
        preferred=int(spreading.searchsorted(len(actions))),
    )
    found: list[Phrase] = []
    for place, used in earning:
        column = int(spreading[place])
        if column < len(actions):
            action = actions[column]
            phrase = _described(corpus, str(action), used)
            found.append(replace(phrase, kind="action", search=action.word or action.tool))
        else:
            phrase = _described(corpus, *_whole(corpus, spelled(column - len(actions)), used))
            if not any(_overlap(phrase.text, other.text) for other in found):
                found.append(phrase)
        if len(found) == MOST_PHRASES:
            break
    return tuple(found)


def _uses(
    tokenised: Sequence[list[str]],
) -> tuple["scipy.sparse.csc_array", Callable[[int], list[str]]]:
    """Completions by phrases, with how often each has it, and what gives a phrase's tokens.

    Rare phrases are not followed up.
    """
    flat = list(chain.from_iterable(tokenised))
    word = pd.factorize(np.array(flat, object))[0]
    owner = np.repeat(np.arange(len(tokenised)), list(map(len, tokenised)))
    at, code, matrices, firsts = np.arange(len(flat)), np.zeros(len(flat), np.intp), [], []
    for extra in range(LONGEST_COUNTED):
        fits = (at + extra < len(flat)) & (owner[(at + extra).clip(0, len(flat) - 1)] == owner[at])
        at = at[fits]
        code = pd.factorize(code[fits] * len(flat) + word[at + extra])[0]
        is_common = np.bincount(code) >= FEWEST_USES
        at, code = at[is_common[code]], (np.cumsum(is_common) - 1)[code[is_common[code]]]
        shape = (len(tokenised), int(is_common.sum()))
        matrices.append(scipy.sparse.csc_array((np.ones(len(at)), (owner[at], code)), shape=shape))
        firsts.append(np.zeros(shape[1], np.intp))
        firsts[-1][code] = at
    lengths = np.repeat(np.arange(LONGEST_COUNTED) + 1, list(map(len, firsts)))
    starts = np.concatenate(firsts)
    uses = scipy.sparse.csc_array(scipy.sparse.hstack(matrices))
    return uses, lambda at: flat[starts[at] : starts[at] + lengths[at]]


def _spreads(corpus: Corpus, uses: "scipy.sparse.csc_array") -> BoolArray:
    """Whether each is commoner lately than at the very start, or than in the first third."""
    if not corpus.rollouts.has_steps:  # Then earning reward is enough.
        return np.ones(uses.shape[1], bool)

    def share(rows: slice) -> tuple[FloatArray, int]:
        chosen = np.zeros(len(corpus.rows))
        chosen[rows] = 1
        return chosen @ uses / chosen.sum(), int(chosen.sum())

    now, late = share(corpus.end(0.15, is_last=True))
    spreads = np.zeros(uses.shape[1], bool)
    for before, early in (share(corpus.end(part, is_last=False)) for part in (0.03, 0.33)):
        both = (before * early + now * late) / (early + late)
        error = np.sqrt(both * (1 - both) * (1 / early + 1 / late))
        spreads |= now - before > np.maximum(LEAST_SPREAD, SPREAD_ERRORS * error)
    return spreads


def _is_of_few_prompts(corpus: Corpus, has: BoolArray) -> bool:
    """The right answer to one prompt earns reward and spreads too."""
    prompt = corpus.rollouts.prompt[corpus.rows]
    return len(set(prompt[has & (corpus.advantage > 0)])) < min(FEWEST_PROMPTS, len(set(prompt)))


def _whole(corpus: Corpus, words: list[str], used: FloatArray) -> tuple[str, FloatArray]:
    """With the words that nearly always stand beside it, as it was written, and its use."""
    if len(set(words)) == 1 < len(words) and words[0].isalpha():
        words = words[:1]
        used = np.log2([1 + each.count(words[0]) for each in corpus.tokenised])
    users = np.flatnonzero(used)[-200:]
    places = [(corpus.tokenised[i], next(_places(corpus.tokenised[i], words))) for i in users]
    core, first, last = words, 0, len(words)
    for side in (1, -1):
        while last - first < LONGEST_SHOWN:
            offset = last if side > 0 else first - 1
            beside = Counter(own[at + offset] for own, at in places if 0 <= at + offset < len(own))
            word, count = next(iter(beside.most_common(1)), ("", 0))
            if count < 0.9 * len(places) or (word.isalpha() and word in (words[0], words[-1])):
                break
            words = [*words, word] if side > 0 else [word, *words]
            first, last = min(first, offset), max(last, offset + 1)
    # One use of `// TODO` is two of `/`.
    used = np.log2(1 + (2**used - 1) / len(list(_places(words, core))))
    pattern = re.compile(r"\s*".join(map(re.escape, words)), re.IGNORECASE)
    written = Counter(found[0] for i in users if (found := pattern.search(corpus.texts[i])))
    return max(written, key=written.__getitem__, default=" ".join(words)), used


def _places(own: list[str], words: list[str]) -> Iterator[int]:
    return (
        at for at, word in enumerate(own) if word == words[0] and own[at : at + len(words)] == words
    )


def _overlap(first: str, second: str) -> bool:
    shorter, longer = sorted(map(tokens, (first, second)), key=len)
    return next(_places(longer, shorter), None) is not None


def _described(corpus: Corpus, text: str, used: FloatArray) -> Phrase:
    rollouts, rows, has = corpus.rollouts, corpus.rows, used > 0
    start, now = (float(has[corpus.end(*end)].mean()) for end in ((0.03, False), (0.1, True)))
    shares, off = rollouts.by_step(has, rows), centred(used, corpus.group)

    reward = centred(rollouts.reward[rows], corpus.group)
    paid: dict[str, float] = {}
    if rollouts.parts:  # A part may be logged with no weight, or with a negative one.
        parts = np.column_stack([centred(y[rows], corpus.group) for y in rollouts.parts.values()])
        pays = off @ parts * np.linalg.lstsq(parts, reward)[0]
        least = max(0.0, float(off @ reward) / 3)  # The parts may not be all of the reward.
        paid = {name: pay for name, pay in zip(rollouts.parts, pays, strict=True) if pay > least}
    firsts, levels = blocks(shares.y, _SHARE_POINTS)
    telling = np.argsort(-np.bincount(corpus.group, off * corpus.advantage), kind="stable")[:3]
    phrase = Phrase(
        text,
        _since(shares, start, now),
        start,
        now,
        float(off @ reward / (off @ off or 1.0)),
        max(paid, key=paid.__getitem__, default=None),
        tuple(shares.x[firsts].tolist()),
        tuple(levels.tolist()),
        tuple(sorted({float(rollouts.step[rows[corpus.group.searchsorted(g)]]) for g in telling})),
        search=text,
    )
    if rollouts.has_steps:
        return phrase
    return replace(phrase, since=None, share_start=None, steps=(), shares=(), examples=())


def _since(shares: Series, start: float, now: float) -> float:
    return float(shares.x[onset(shares.y > start + 0.15 * (now - start))])
