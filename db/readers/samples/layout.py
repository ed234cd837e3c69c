"""Which columns of a plain table of results name the item and the model.

The item is the column on which models meet. The column that completes the grid is what is compared.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from db.decoding.table import Table
from db.errors import InputError
from db.readers.roles import Profile, Role, Roles, column_flags, combinations
from db.readers.samples.score_columns import (
    COUNTS,
    LESSER_SCORES,
    SCORES,
    Wide,
    is_named_as_flag,
    metrics_in,
    model_columns,
    with_main_first,
    with_matches,
    with_pass_rates,
)
from rl_core import vocabulary
from rl_core.curves.names import x_candidates
from rl_core.reading import Basis
from rl_core.spelling import column_key
from rl_core.typing import BoolArray
from rl_core.vocabulary import word_set, words

#: Any table can have these.
VAGUE_ITEMS = (
    *("item", "item_id", "id", "unique_id", "uid", "idx", "index", "input", "test", "case"),
    *("sample", "case_id"),
)
_ITEM = Role(
    "item",
    (
        *("item", "item_id", *vocabulary.ITEM_IDS, "id", "unique_id", "uid"),
        *("question", "problem", "example", "instance", "test_case", "test_name", "instruction"),
        *("query", "prompt", "input", "task", "task_name", "test", "case", "sample", "scenario"),
        *("idx", "index"),
    ),
    lambda profile: profile.holds != "nothing",
)
_OF_GRADERS = word_set("judge grader evaluator scorer critic embedding user")
_MODEL = Role(
    "model",
    (*vocabulary.MODELS, "checkpoint"),
    lambda profile: profile.holds != "nothing" and profile.words.isdisjoint(_OF_GRADERS),
)
_TEXTS = (
    Role("prompt", vocabulary.PROMPTS),
    Role("output", ("messages", "conversation", "transcript", *vocabulary.COMPLETIONS)),
    Role("target", vocabulary.TARGETS),
    Role("reason", ("reason", "explanation", "judge_reason", "judge_reasoning", "rationale")),
    # An amount, such as the error of an estimate, is no failure.
    Role("error", vocabulary.ERRORS, lambda p: p.holds != "numbers" or p.is_flag or p.filled < 0.9),
)
REPEATS = (
    *("trial", "repeat", "rep", "epoch", "attempt", "seed", "try", "rollout", "sample_idx"),
    *("sample_id", "sample"),
)
#: Where a model has an item twice, these tell apart two models.
SETTINGS = re.compile(
    r"(.*_)?(model|algorithm|algo|agent|method|variant|version|config|condition|strategy|approach|arm"
    r"|provider|engine|pipeline|experiment|setting|mode|temperature|shots?|template|effort|system"
    r"|candidate|step)(_name|_id)?|prompt_(name|id|type|style)|run_name"
)
_MEASURES = word_set("latency duration elapsed time second s ms token total cost usd")
_OF_MEANS = word_set("acc accuracy")
_COUNTER = re.compile(r"(run|trial|rep(eat)?|seed|try|attempt|sample|round|r)?[-_ #]?\d+(\.0)?")
#: Of the cells of a grid, the share that must be filled.
_COVERAGE = 0.7
#: Fewer rows of means than this are a summary, with a row for each model or task.
FEWEST_MEANS = 20
_MOST_MODELS, _MOST_TRIED = 100, 25


@dataclass(frozen=True, eq=False)
class Layout:
    #: All its rows. The `roles` are of those that are `kept`.
    table: Table
    roles: Roles
    #: The rows that are results, if the table holds other events too.
    kept: BoolArray | None
    #: Several columns may together name an item or a model. With none, rows are numbered.
    item: Sequence[str]
    model: Sequence[str] = ()
    #: The columns of scores, the main one first.
    metrics: Sequence[str] = ()
    #: The scores of a table with a column a model, the main one first.
    wide: Wide = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)


def find_layout(table: Table) -> Layout:
    """Raises `InputError` if the table does not show how each item scored."""
    roles = Roles(table)
    if chosen := _wide_by_stated_metric(roles):
        return chosen
    roles.reserve_stated("evals")
    metrics = roles.stated_for("score")[:1] or list(metrics_in(roles))
    graded = None if roles.is_stated("score") else with_matches(roles, metrics)
    if graded is not None:
        roles, metrics = roles.on(graded), graded.columns[-1:]
        table = graded
    kept = _results_among_events(roles, metrics)
    if kept is not None:
        roles = roles.on(table.select({name: name for name in table.columns}, np.flatnonzero(kept)))
    texts = _texts(roles)
    named = roles.stated_for("item") or roles.named(_ITEM)
    layout = Layout(table, roles, kept, named[:1], texts=texts)
    is_settled = roles.is_stated("score") or graded is not None
    if not (roles.is_stated("model") or is_settled) and (wide := _wide(layout, named)):
        return wide
    counts = [name for name in roles.spelled(COUNTS) if roles[name].is_whole]
    if counts and not metrics:
        graded, tries = with_pass_rates(roles, counts[0])
        roles, metrics, is_settled = roles.on(graded), graded.columns[-1:], True
        roles.notes.append(f"an item's {metrics[0]} is {counts[0]} out of {tries}.")
        roles.taken.update((counts[0], tries))
        layout = replace(layout, table=graded, roles=roles)
    if not is_settled:
        metrics = with_main_first(roles, metrics_in(roles)) if metrics else _unusable_score(roles)
        if "error" not in texts:
            _check_most_are_scored(roles, metrics)
    is_named = metrics[0] in roles.spelled(SCORES) or not roles[metrics[0]].is_verdict
    roles.take("score", metrics[0], "name" if is_named else "values")
    roles.taken.update(metrics)
    item, model = _item_and_model(layout, named)
    if roles.basis.get("item") not in ("name", "stated"):
        _check_is_no_training(roles, metrics[0], is_compared=bool(model))
    if not item:
        _check_numbering(layout, metrics[0], model)
    elif roles.basis["item"] == "values" and not model:
        _check_is_no_summary(layout, metrics[0], item[0])
    return replace(layout, item=item, model=model, metrics=metrics)


def _results_among_events(roles: Roles, metrics: Sequence[str]) -> BoolArray | None:
    """A log may have several types of record, of which only some have a score."""
    kinds = roles.spelled(("type", "event", "event_type", "kind", "record_type"), nested=False)
    if not (kinds and metrics):
        return None
    kind = roles[kinds[0]]
    scored = [np.asarray(roles.table.text(name)) != "" for name in metrics]
    is_result = np.isin(kind.codes, np.unique(kind.codes[max(scored, key=np.count_nonzero)]))
    if is_result.all():
        return None
    roles.notes.append(
        f"records of a {kind.name} that never has a score are no results: {(~is_result).sum():,}."
    )
    return is_result


def _texts(roles: Roles) -> dict[str, str]:
    """A prompt can be the item too, so these are not taken."""
    texts = {}
    for role in _TEXTS:
        is_stated = roles.is_stated(role.name)
        found = roles.stated_for(role.name) if is_stated else roles.named(role, nested=False)
        if found:
            texts[role.name] = found[0]
    if answer := roles.table.find("answer"):  # It may be the model's, or the right one.
        lacking = {"output", "target"} - texts.keys()
        texts[lacking.pop() if len(lacking) == 1 else "answer"] = answer
    return texts


def _wide(layout: Layout, named: Sequence[str]) -> Layout | None:
    roles = layout.roles
    first = roles[roles.table.columns[0]]
    is_key = len(first.seen) == len(first.sample) and not x_candidates([first.name])
    item = named[0] if named else first.name if is_key else None
    if (
        item is None
        or sum(roles[item].seen.values()) < 2
        or roles.spelled((*vocabulary.MODELS, *SCORES), nested=False)
    ):
        return None
    other = [item, *named, *roles.spelled((*REPEATS, "run"))]
    # What a row says only once, such as its answer or its time, is about one model.
    is_of_one = "output" in layout.texts or any(map(_is_one_measurement, roles.free()))
    is_of_one = is_of_one or (roles[item].distinct < len(roles.table) / 2 and len(other) == 2)
    wide = model_columns(roles, is_of_one, other)
    if not wide or _setting_on_a_grid(layout):
        return None
    roles.take("item", item, "name" if named else "values")
    roles.take("model", list(next(iter(wide.values())).values()), "values")
    return replace(layout, item=[item], wide=wide)


def _wide_by_stated_metric(roles: Roles) -> Layout | None:
    """The score that the user names may be one of which each model has a column."""
    metric = next(iter(roles.stated.all_for("score")), None)
    if metric is None or roles.column(metric):
        return None
    others = tuple(pair for pair in roles.stated.columns if pair[0] != "score")
    try:
        layout = find_layout(roles.table.corrected(replace(roles.stated, columns=others)))
    except InputError:
        return None
    if metric not in layout.wide:
        return None
    layout.roles.take("score", metric, "stated")
    return replace(layout, wide={metric: layout.wide[metric]})


def _is_one_measurement(profile: Profile) -> bool:
    return bool(profile.words) and profile.words <= _MEASURES


def _unusable_score(roles: Roles) -> list[str]:
    """A column that is named like a score, so that the reader can say what is wrong with it."""
    named = [n for n in roles.spelled((*SCORES, *LESSER_SCORES)) if roles[n].holds != "nothing"]
    # A number under `passed` or `correct` may be a count, or the place of the right choice.
    named = [n for n in named if roles[n].holds != "numbers" or not is_named_as_flag(column_key(n))]
    if named and named[0] != roles.table.find("status"):
        return named[:1]
    verdicts = sorted(roles.free(lambda p: p.is_verdict), key=lambda p: len(p.seen) > 1)
    guesses = verdicts or roles.free(lambda p: p.holds == "numbers" and len(p.seen) > 1)
    if agreed := roles.spelled(("agree", "agrees", "agreed")):
        why = f"{agreed[0]} may be the score, but agreeing can be good or bad."
        raise roles.lacking(why, column_flags(score=agreed[0]))
    raise lacks(
        roles, "how each item scored", column_flags(score=guesses[-1].name) if guesses else ()
    )


def _check_most_are_scored(roles: Roles, metrics: Sequence[str]) -> None:
    """A check that applies to few items, such as `checks/correct_unit`, is not their score."""
    if metrics[0] in roles.spelled((*SCORES, *LESSER_SCORES)):
        return
    is_scored = np.any([roles[name].cells != "" for name in metrics], axis=0)
    if is_scored.mean() < 0.5:
        why = f"{metrics[0]} is empty in most rows, so it is not taken for the score."
        raise roles.lacking(why, column_flags(score=metrics[0]))


def lacks(roles: Roles, what: str, flags: Sequence[str]) -> InputError:
    return roles.lacking(f"rlboard cannot tell which column says {what}.", flags)


# The grid


def _item_and_model(layout: Layout, named: Sequence[str]) -> tuple[list[str], list[str]]:
    roles = layout.roles
    is_stated = roles.is_stated("model")
    model = roles.stated_for("model") if is_stated else roles.named(_MODEL)[:1]
    roles.taken.update(model)
    item = list(named if roles.is_stated("item") else named[:1])
    bases: dict[str, Basis] = {"item": "name", "model": "name"}
    is_several = bool(model) and combinations(*(roles[name] for name in model)) > 1
    if roles.is_stated("item"):
        pass
    elif is_several:
        shared = next((name for name in named if _is_shared(roles[name], roles[model[0]])), None)
        if shared is None and (shared := _completing_item(layout, roles[model[0]])):
            bases["item"] = "values"
        item = [shared] if shared else item
    elif not is_stated and (pair := _grid(layout, named)):
        bases = {"item": "name" if pair[0] in named else "values", "model": "values"}
        item, model = [pair[0]], [pair[1]]
    elif not item and (keys := [p for p in _naming(layout) if p.distinct == len(roles.table)]):
        bases["item"] = "values"
        item = [min(keys, key=lambda profile: profile.holds != "labels").name]
    roles.take("item", item, bases["item"])
    roles.take("model", model, bases["model"])
    return item, model


def _naming(layout: Layout) -> list[Profile]:
    """The free columns that could name items or models. Amounts and answers cannot."""
    said = {column for role, column in layout.texts.items() if role != "prompt"}

    def can_name(profile: Profile) -> bool:
        if profile.name in said or not profile.can_name or profile.filled < 0.9:
            return False
        if profile.is_whole:  # Numbers that name things leave few gaps.
            return len(profile.seen) > 1 and bool(np.ptp(profile.numbers) < 2 * profile.distinct)
        return len(profile.seen) > 1 and not profile.is_verdict

    return layout.roles.free(can_name)[:_MOST_TRIED]


def _is_shared(item: Profile, model: Profile) -> bool:
    """Whether models meet on its values, which they do not on the number of a row."""
    return 1 < item.distinct < combinations(item, model)


def is_crossed(first: Profile, second: Profile) -> bool:
    """Whether most values of the one occur with most values of the other."""
    if min(first.common, second.common) < 2:
        return False
    cells = first.common * second.common
    return cells * _COVERAGE <= min(len(first.table), combinations(first, second))


def _is_grid(layout: Layout, item: Profile, model: Profile) -> bool:
    """Whether the two tell nearly all rows apart, with the help of a column of repeats."""
    if not is_crossed(item, model):
        return False
    roles, rows = layout.roles, len(item.table)
    repeats = [
        roles[n] for n in roles.spelled((*REPEATS, "run")) if n not in (item.name, model.name)
    ]
    is_prompt = item.holds == "text"
    return is_prompt or combinations(item, model, *repeats[:1]) >= 0.9 * rows


def _completing_item(layout: Layout, model: Profile) -> str | None:
    fitting = [p for p in _naming(layout) if p.name != model.name and _is_grid(layout, p, model)]
    best = max(
        fitting, key=lambda profile: (profile.distinct, profile.holds == "labels"), default=None
    )
    return best.name if best else None


def can_be_compared(profile: Profile) -> bool:
    """Whether its values could be models. Those that only count are repeats."""
    is_counter = profile.share(lambda value: _COUNTER.fullmatch(value.casefold())) > 0.9
    is_other = is_category(profile) or not profile.words.isdisjoint(_OF_GRADERS)
    if is_counter or is_other or profile.holds != "labels" or profile.is_verdict:
        return False
    return 1 < profile.distinct <= _MOST_MODELS


def is_category(profile: Profile) -> bool:
    """By the last word of its name, as in `exam_subject`."""
    named = [word for word in words(profile.name) if word not in ("id", "name")]
    if not named or profile.is_verdict:
        return False
    return named[-1] in vocabulary.OF_CATEGORIES - {"test", "case", "doc", "q"}


def _setting_on_a_grid(layout: Layout) -> tuple[str, str] | None:
    """An item, and a column that is named like a setting and has a row for each item."""
    for setting in _naming(layout):
        is_setting = SETTINGS.fullmatch(setting.name.casefold()) and can_be_compared(setting)
        item = _completing_item(layout, setting) if is_setting else None
        if (
            item
            and layout.roles[item].distinct > setting.distinct
            and not layout.roles[item].is_whole
        ):
            return item, setting.name
    return None


def _grid(layout: Layout, named: Sequence[str]) -> tuple[str, str] | None:
    """The item and the model, where no column is named for the model."""
    roles = layout.roles
    if named and roles[named[0]].distinct < len(roles.table):
        return None  # What else tells its rows apart is looked for while they are read.
    if pair := _setting_on_a_grid(layout):
        return pair
    items = [roles[name] for name in named] if named else _naming(layout)
    pairs = [
        (item, model)
        for model in filter(can_be_compared, _naming(layout))
        for item in items
        if item.distinct > model.distinct and _is_grid(layout, item, model)
    ]
    if not pairs:
        return None
    item, model = max(pairs, key=lambda pair: pair[0].distinct)
    return item.name, model.name


def _check_is_no_training(roles: Roles, score: str, is_compared: bool) -> None:
    """Models may each be tried on the same episodes, but the mean of a curve says nothing."""
    steps = [name for name in x_candidates(roles.table.columns) if roles[name].advances]
    if steps and not (is_compared and roles[score].is_verdict):
        why = f"{roles.table.path}: it looks like a training log, in which {steps[0]} advances."
        raise InputError(why, command="curve")


def _check_is_no_summary(layout: Layout, score: str, item: str) -> None:
    roles = layout.roles
    is_of_answers = roles[score].is_verdict or "output" in layout.texts
    is_of_answers = is_of_answers or any(p.holds == "text" for p in roles.profiles.values())
    # One item is right or wrong, so an accuracy between the two is already a mean.
    is_mean = not roles[score].words.isdisjoint(_OF_MEANS) and not is_category(roles[item])
    if (is_mean or len(roles.table) < FEWEST_MEANS) and not is_of_answers:
        raise roles.refusal(
            f"it looks like a summary, with one {score} for each {item}. To tell a difference from "
            "chance, rlboard needs the result on each item.",
            *column_flags(item=item),
        )


def _check_numbering(layout: Layout, score: str, model: Sequence[str]) -> None:
    """Rows can stand for items if they are plainly answers, and not each model's mean."""
    roles = layout.roles
    models = combinations(*(roles[name] for name in model)) if model else 1
    is_graded = roles[score].is_verdict and roles[score].words.isdisjoint(
        {"r", *vocabulary.REWARDS}
    )
    is_of_answers = is_graded or "output" in layout.texts
    splitting = [p.name for p in _naming(layout) if p.holds == "labels"] if not model else []
    if not is_of_answers or len(roles.table) < 5 * models or roles.is_stated("item") or splitting:
        guess = max(_naming(layout), key=lambda profile: profile.distinct, default=None)
        flags = column_flags(item=guess.name) if guess else ()
        if guess and not model and can_be_compared(guess) and guess.distinct**2 < len(roles.table):
            flags = column_flags(model=guess.name)
        raise lacks(roles, "which item each row is about", flags)
    roles.doubt("no column names the item, so each model's rows are numbered in their order.")
