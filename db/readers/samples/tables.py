"""Plain tables of results: a row for each model and item, a column a model, or a file a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from db.decoding.table import Table
from db.errors import InputError
from db.readers.dataset import Dataset, Format
from db.readers.roles import Profile, Roles, column_flags, combinations
from db.readers.samples.layout import (
    FEWEST_MEANS,
    REPEATS,
    SETTINGS,
    VAGUE_ITEMS,
    Layout,
    can_be_compared,
    find_layout,
    is_category,
    is_crossed,
)
from db.readers.samples.results import (
    Coded,
    ResultLog,
    Results,
    SampleReader,
    constant,
    found,
    is_usable,
    joined,
    score_in,
)
from db.readers.samples.score_columns import LESSER_SCORES, SCORES, is_model_name, rival_of
from db.readers.unnest import INHERITED, place_of, unnested
from rl_core import vocabulary
from rl_core.curves.names import x_candidates
from rl_core.curves.recognition import counts_turns
from rl_core.spelling import column_key
from rl_core.wording import listed

_BENCHMARKS = (
    *("benchmark", "benchmark_name", "eval_name", "eval", "suite", "dataset", "dataset_name"),
    "task",
)
#: What an answer drew on. Their scores are the retriever's, and not the answer's.
_RETRIEVED = vocabulary.word_set("citation chunk source context passage retrieved hit")
#: With fewer, an id may have the same target each time by chance.
_FEWEST_RECURRENCES = 10


def records_of(table: Table) -> Table:
    """The results of a file, at whatever depth they are."""
    return unnested(table, _has_layout, prefers_children=True)


def _has_layout(table: Table) -> bool:
    """Rows with no item, no answer and no plain score may only sum up the records inside them."""
    keys = vocabulary.words(place_of(table))
    is_retrieved = table.meta.get(INHERITED) and _RETRIEVED.intersection(keys)
    if len(table) < 2 or is_retrieved:
        return False
    try:
        layout = find_layout(table)
    except InputError:
        return False
    if layout.item or "output" in layout.texts:
        return True
    return layout.metrics[0] in layout.roles.spelled((*SCORES, *LESSER_SCORES))


def may_hold_results(table: Table) -> bool:
    """Whether it can be read as results, and has no steps."""
    try:
        layout = find_layout(records_of(table))
    except InputError:
        return False
    return bool(layout.item) and not layout.wide and not _has_steps(layout)


def matches(table: Table) -> bool:
    """Only on evidence: a table that shows less is read when it is given to `score`."""
    if len(table) < 2:
        return False
    layout = find_layout(table)
    roles = layout.roles
    if not layout.item or roles[layout.item[0]].distinct < 2 or _has_steps(layout):
        return False
    item, has_output = roles[layout.item[0]], "output" in layout.texts
    is_vague = roles.basis["item"] != "name" or item.name in roles.spelled(VAGUE_ITEMS)
    # A few tasks with a mean for each are a leaderboard.
    is_few = len(item.seen) < FEWEST_MEANS and (
        "task" in item.words or roles.basis["item"] != "name"
    )
    if layout.wide:
        columns = next(iter(layout.wide.values()))
        passes = all(roles[name].is_verdict for name in columns.values())
        named = sum(is_model_name(column_key(name)) for name in columns)
        is_all = len(columns) + 1 == len(table.columns) and roles.basis["item"] == "name"
        is_plain = named > 1 or (passes and is_all) or not is_vague
        return is_plain and (passes or not is_few)
    name = layout.metrics[0]
    score, key = score_in(roles[name].sample, name), column_key(name)
    if not is_usable(score) or (is_few and not score.is_pass_or_fail and not has_output):
        return False
    if layout.model and roles[layout.model[0]].distinct > 1:
        is_guess = roles.basis["model"] != "name" and key == "reward"
        return combinations(item, roles[layout.model[0]]) > item.distinct > 1 and not is_guess
    if has_output or ("prompt" in layout.texts and (score.is_share or "answer" in layout.texts)):
        return True
    if layout.model:
        return score.is_share or not is_vague
    if is_vague:
        is_telling = key in ("correct", "is_correct", "exact_match") or len(table.columns) <= 3
        return is_telling and score.is_pass_or_fail and key not in LESSER_SCORES
    is_worded = roles[name].is_verdict and not roles[name].is_flag
    return score.is_share and (is_worded or key not in ("reward", *LESSER_SCORES[3:]))


def _has_steps(layout: Layout) -> bool:
    """Whether a column advances as a training log's does, and counts no repeats or checkpoints."""
    roles, item = layout.roles, layout.roles[layout.item[0]]
    steps = [roles[name] for name in x_candidates(roles.table.columns)]
    if roles.basis["item"] != "name" and any(step.name == item.name for step in steps):
        return True
    is_grid = item.distinct >= FEWEST_MEANS and "task" not in item.words
    is_grid = is_grid and item.name not in roles.spelled(VAGUE_ITEMS)
    for step in (step for step in steps if step.name != item.name and step.advances):
        key = column_key(step.name)
        is_of_items = item.name in roles.spelled(vocabulary.ITEM_IDS) and (
            len(roles.table) == item.distinct >= 2 * step.distinct
        )
        is_of_answers = is_of_items or bool(layout.model) or "output" in layout.texts
        is_amount = key.endswith("steps") and is_of_answers
        is_repeat = bool(layout.model) and key in (*REPEATS, "run") and len(step.seen) <= 10
        is_checkpoint = (
            is_grid and key.endswith("step") and combinations(item, step) > item.distinct
        )
        if not (is_amount or is_repeat or is_checkpoint):
            return True
    return False


def read(dataset: Dataset) -> ResultLog:
    table = records_of(dataset.tables[0])
    if not len(table):
        raise InputError(f"{table.path}: it holds no records.")
    layout = find_layout(table)
    roles = layout.roles if layout.kept is None else layout.roles.on(layout.table)
    reader = SampleReader(roles)
    reader.kept = layout.kept
    results = list(_wide(reader, layout) if layout.wide else _long(reader, layout))
    return ResultLog.of(dataset, [reader], results)


def _coded(roles: Roles, columns: Sequence[str], form: str) -> Coded:
    """The columns as one. With none, every row is empty."""
    own = [Coded(roles[name].codes, roles[name].values) for name in columns]
    whole = own[0] if own else constant(roles.table, "")
    for more in own[1:]:
        whole = joined(whole, more, form)
    return whole


def _benchmarks(roles: Roles, items: Coded) -> Coded:
    """A column such as `task` names benchmarks if each of its values has several items."""
    if roles.is_stated("benchmark"):
        used = roles.stated_for("benchmark")
    else:
        used = []
        for names in (_BENCHMARKS, ("metric", "metric_name", "scorer")):
            for name in roles.spelled(names, nested=False):
                own = roles[name]
                is_any = (names is _BENCHMARKS or own.distinct > 1) and own.holds != "numbers"
                if (
                    name not in roles.taken
                    and is_any
                    and combinations(own, items) >= 3 * own.distinct
                ):
                    used.append(name)
                    break
    roles.take("benchmark", used, "name")
    return _coded(roles, used, "{}: {}")


def _wide(reader: SampleReader, layout: Layout) -> Iterator[Results]:
    roles, table = reader.roles, reader.table
    metric, columns = next(iter(layout.wide.items()))
    items = _coded(roles, layout.item, "{}/{}")
    reader.skip_blank(items, "item")
    benchmark = _benchmarks(roles, items)
    scores = {model: score_in(table, column) for model, column in columns.items()}
    texts = {role: name for role, name in layout.texts.items() if role != "output"}
    items = _within_groups(reader, items, benchmark)
    _note_repeats(reader, layout, items, benchmark)
    whole = reader.samples(items, {metric: next(iter(scores.values()))}, texts, roles.taken)
    roles.doubt(
        f"each of the columns {listed(list(columns.values()), 6)} is read as a model. That is "
        "wrong if they are scores of one model.",
        *column_flags(score=next(iter(columns.values()))),
    )
    others = roles.free(lambda p: not any(model in p.name for model in columns))
    named = filter(_may_be_model, others)
    if odd := [p.name for p in named if not is_usable(score_in(p.sample, p.name))]:
        reader.leave_out(f"no model is read from {listed(odd)}, where too few cells are scores.")
    for model, score in scores.items():
        reader.report(columns[model], score)
        ends = (*vocabulary.COMPLETIONS, "answer")
        said = [form.format(model, end) for end in ends for form in ("{}_{}", "{1}_{0}", "{}/{}")]
        own = replace(
            whole,
            scores={name: score_in(table, own[model]).values for name, own in layout.wide.items()},
            errored=score.errored,
            unreadable=score.unreadable,
            amounts={
                role: table.numbers(name).values
                for role in ("cost", "tokens")
                if (name := table.find(f"{model}_{role}", f"{role}_{model}"))
            },
            texts=texts | found(table, output=said),
        )
        for part in reader.split(own, constant(table, model), benchmark):
            yield replace(part, is_alone=False)


def _may_be_model(profile: Profile) -> bool:
    has_version = any(word.isdigit() for word in profile.words) and "unnamed" not in profile.words
    return is_model_name(column_key(profile.name)) or (has_version and profile.holds == "nothing")


def _long(reader: SampleReader, layout: Layout) -> Iterator[Results]:
    roles = reader.roles
    scores = reader.scores({name: name for name in layout.metrics})
    model = _coded(roles, layout.model, "{} ({})")
    item = _coded(roles, layout.item, "{}/{}") if layout.item else _numbered(model)
    reader.skip_blank(item, "item")
    reader.skip_blank(model, "model")
    benchmark = _benchmarks(roles, item)
    model = _with_settings(reader, item, model, benchmark)
    model = _with_conditions(reader, layout, item, model, benchmark)
    item = _within_groups(reader, item, benchmark, model)
    if layout.item:
        item, model = _with_third_column(reader, layout, item, model, benchmark)
    _note_repeats(reader, layout, item, benchmark, model)
    whole = reader.samples(item, scores, layout.texts, roles.taken)
    whole = replace(whole, rival=rival_of(roles, scores))
    return reader.split(_without_dead_passes(reader, whole), model, benchmark)


def _numbered(model: Coded) -> Coded:
    order = np.argsort(model.codes, kind="stable")
    first = np.searchsorted(model.codes[order], model.codes[order])
    place = np.empty(len(order), int)
    place[order] = np.arange(len(order)) - first
    return Coded(place, [str(number + 1) for number in range(place.max() + 1)])


def _splitting(
    reader: SampleReader, is_named: Callable[[Profile], object], *keys: Coded
) -> Profile | None:
    """A free column with such a name that tells apart rows with equal `keys`."""
    named = reader.roles.free(lambda profile: bool(is_named(profile)))
    repeats = reader.count_repeats(*keys) if named else 0
    if not repeats:
        return None
    few = (own for own in named if 2 * own.distinct <= len(reader.table))
    return next((own for own in few if reader.count_repeats(*keys, own) < repeats), None)


def _with_settings(reader: SampleReader, item: Coded, model: Coded, benchmark: Coded) -> Coded:
    """Averaging two prompts or two checkpoints as repeats would hide what is being compared."""
    roles = reader.roles
    if roles.is_stated("model"):
        return model
    repeats = [_coded(roles, [name], "") for name in roles.spelled(REPEATS, nested=False)]
    is_counted = any(not reader.count_repeats(item, model, benchmark, own) for own in repeats)

    def is_setting(profile: Profile) -> bool:
        # Among repeats that are numbered, a rare value says how one of them went.
        is_outcome = is_counted and combinations(item, profile) < 1.5 * len(item.values)
        is_named = SETTINGS.fullmatch(column_key(profile.name))
        return bool(is_named) and not is_outcome and not _is_of_turns(profile)

    while own := _splitting(reader, is_setting, item, model, benchmark):
        model = _as_models(reader, model, own)
    return model


def _is_of_turns(step: Profile) -> bool:
    """Episodes end at different steps, where each checkpoint is tried on every item."""
    if not step.is_whole or not column_key(step.name).endswith("step"):
        return False
    rows = np.bincount(step.codes)
    is_uneven = 2 * np.count_nonzero(rows < 0.9 * rows.max()) >= len(rows)
    return bool(is_uneven) and counts_turns(step.name, step.table.numbers(step.name).values)


def _with_conditions(
    reader: SampleReader, layout: Layout, item: Coded, model: Coded, benchmark: Coded
) -> Coded:
    """A category is what is compared if each id has one prompt, or one target, under all of them.

    Otherwise the same few items would be counted as many.
    """
    roles = reader.roles
    own = _splitting(reader, is_category, item, model, benchmark)
    if own is None or not layout.item or roles.is_stated("model"):
        return model
    items = combinations(item, benchmark)
    if combinations(item, benchmark, own) < items + _FEWEST_RECURRENCES:
        return model
    texts = (roles[layout.texts[role]] for role in ("prompt", "target") if role in layout.texts)
    telling = (text for text in texts if len(text.seen) > 1 and text.name not in layout.item)
    if any(combinations(item, benchmark, text) == items for text in telling):
        return _as_models(reader, model, own)
    return model


def _as_models(reader: SampleReader, model: Coded, own: Profile) -> Coded:
    roles, values = reader.roles, own.values
    is_step = column_key(own.name).endswith("step")
    if is_step:
        values = [f"step-{step.removesuffix('.0')}" for step in values]
    elif own.holds == "numbers":
        values = [f"{own.name}={value}" for value in values]
    roles.take("model", [*roles.columns_of("model"), own.name], "values")
    roles.notes.append(f"each {own.name} is read as a model of its own.")
    return joined(model, Coded(own.codes, values), "{}/{}" if is_step else "{} ({})")


def _within_groups(reader: SampleReader, item: Coded, *owners: Coded) -> Coded:
    """Ids may start again in each subject."""
    while own := _splitting(reader, is_category, item, *owners):
        item = _as_items(reader, item, own)
    return item


def _as_items(reader: SampleReader, item: Coded, own: Profile) -> Coded:
    roles = reader.roles
    roles.take("item", [own.name, *roles.columns_of("item")], "values")
    roles.taken.discard(own.name)  # It is still a category.
    roles.notes.append(
        f"ids start again in each {own.name}, so an item is identified by its id and its "
        f"{own.name} together."
    )
    return joined(Coded(own.codes, own.values), item, "{}/{}")


def _with_third_column(
    reader: SampleReader, layout: Layout, item: Coded, model: Coded, benchmark: Coded
) -> tuple[Coded, Coded]:
    """A column of any name under which each item recurs: it names models, or groups of items."""
    roles, rows = reader.roles, len(reader.table)
    if roles.is_stated("model") or reader.count_repeats(item, model, benchmark) < 0.3 * rows:
        return item, model
    count, id = combinations(item, model, benchmark), roles[layout.item[0]]
    said = set(layout.texts.values())
    fitting = roles.free(lambda p: p.name not in said and can_be_compared(p) and is_crossed(p, id))
    completing = (
        p for p in fitting if combinations(item, model, benchmark, p) >= 0.9 * count * p.distinct
    )
    own = max(completing, key=lambda profile: profile.distinct, default=None)
    if own is None:
        return item, model
    target = layout.texts.get("target")
    if target and combinations(item, benchmark, roles[target]) > 1.2 * combinations(
        item, benchmark
    ):
        return _as_items(reader, item, own), model
    prompt = layout.texts.get("prompt")
    is_same = prompt and combinations(item, benchmark, roles[prompt]) == combinations(
        item, benchmark
    )
    if len(model.values) == 1 or target or is_same:
        return item, _as_models(reader, model, own)
    both = [*layout.model, own.name]
    roles.doubt(
        f"each model has each item once for every {own.name}, and those rows are averaged. That is "
        f"wrong if {own.name} is part of what is compared.",
        *(flag for name in both for flag in column_flags(model=name)),
    )
    return item, model


def _note_repeats(reader: SampleReader, layout: Layout, item: Coded, *owners: Coded) -> None:
    """A few items that are there again were retried. If most are, those are repeats."""
    roles = reader.roles
    again = reader.count_repeats(item, *owners)
    if not again or roles.spelled(REPEATS, nested=False) not in ([], roles.columns_of("item")):
        return
    if layout.kept is not None and 3 * again <= np.count_nonzero(layout.kept):
        reader.keep_last(item, *owners)
        roles.notes.append(f"results that were logged again count as last written: {again:,}.")
    elif not roles.doubts:
        roles.doubt(
            "rows that have the model and item of an earlier one are averaged as repeats: "
            f"{again:,}. That is wrong if they are other models or items."
        )


def _without_dead_passes(reader: SampleReader, whole: Results) -> Results:
    """A check that nothing bad was said is passed by a model that never answered."""
    output = whole.texts.get("output")
    if output is None or not whole.errored.any():
        return whole
    is_dead = whole.errored & (np.asarray(reader.table.text(output)) == "")
    scores = {
        name: np.where(is_dead & (values > 0), np.nan, values)
        for name, values in whole.scores.items()
    }
    main = next(iter(whole.scores))
    if dropped := int(np.count_nonzero(is_dead & (whole.scores[main] > 0))):
        reader.roles.notes.append(
            f"rows with an error and no answer have no score, whatever {main} says: {dropped:,}."
        )
    return replace(whole, scores=scores)


SAMPLE_TABLE = Format("evaluation results", "samples", matches, read, is_general=True)
