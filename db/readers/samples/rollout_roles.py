"""Which columns of a table hold the step, the prompt, the completion and the reward of a rollout.

A group of rollouts shares its prompt, and differs in its completions.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyarrow as pa

from db.decoding.corrections import ROLES
from db.decoding.table import Table
from db.errors import InputError
from db.readers.roles import Profile, Role, Roles, column_flags, combinations
from db.readers.samples.conversations import (
    TASK_IDS,
    as_episodes,
    ends_with_questions,
    holds_conversations,
    split,
)
from db.readers.unnest import INHERITED, place_of
from rl_core import vocabulary
from rl_core.curves import names
from rl_core.curves.recognition import counts_turns, falls
from rl_core.vocabulary import word_set, words

ADVANTAGES = ("advantage", "advantages")
ENDINGS = ("truncated", "is_truncated", "stop_reason", "finish_reason")

_PROMPT = Role("prompt", vocabulary.PROMPTS)
_COMPLETION = Role("completion", vocabulary.COMPLETIONS)
_REWARD = Role("reward", ("reward", "total_reward", "reward_total", "score", "rewards"))
_GROUP = Role(
    "group", ("group_id", "group", "group_idx", "uid"), lambda p: p.distinct < len(p.table)
)
_TASK = Role("prompt", TASK_IDS, lambda p: p.distinct < len(p.table))
#: A counter of anything else, such as epochs or episodes, may number the repeats of an evaluation.
_OF_STEPS = word_set("step iteration iter update")
_NO_PART = word_set(
    "id idx index epoch batch seed rank gts truth target label len length token time timestamp ms "
    "logprob solution pred"
)
_NO_PART_NAMES = ("answer", "is_evaluation", "episode", "trial", "attempt", "sample", "done")
_FLAGS = word_set("true false")
_PAID = word_set("reward penalty")
_ANSWER_KEY = word_set("gts truth target gold golden label solution")
_OF_LEVELS = vocabulary.OF_CATEGORIES | {"difficulty"}
_LOOKED_AT, _MOST_LEVELS = 5_000, 5


def is_of_trl(table: Table) -> bool:
    return table.path.name.startswith("completions_")


def _has_trls_columns(table: Table) -> bool:
    columns = table.columns
    is_alike = columns[:3] == ["step", "prompt", "completion"] and columns[-1] == "advantage"
    return is_alike and is_of_trl(table) and _is_float(table, columns[3])


def _is_float(table: Table, column: str) -> bool:
    return bool(pa.types.is_floating(table.cells[column].type))


def conversation_column(table: Table) -> str | None:
    """The one that holds both the prompt and the model's turns."""
    prompt, completion = table.find(*vocabulary.PROMPTS), table.find(*vocabulary.COMPLETIONS)
    for name in table.columns:
        if name == prompt or not holds_conversations(table, name):
            continue
        if completion in (None, name) or not ends_with_questions(table, name):
            return name
    return None


def has_completions(table: Table) -> bool:
    """Whether a row has a prompt and one completion."""
    try:
        roles = _with_texts(as_episodes(_first_rows(table)))
    except InputError:
        return False
    if _lacking(roles):
        return False
    # A list of texts beside a list of rewards is a whole group.
    first = next(iter(roles[roles.columns["completion"]].seen), "")
    return not first.startswith('["') or _is_of_turns(roles)


def _lacking(roles: Roles) -> str | None:
    """The first text that no column holds. A whole conversation has its own prompt."""
    completion = roles.columns.get("completion")
    if completion and holds_conversations(roles.table, completion):
        return None
    return next((role for role in ("prompt", "completion") if role not in roles.columns), None)


def _is_of_turns(roles: Roles) -> bool:
    return any(roles.table.is_numeric(name) for name in roles.named(_REWARD))


def shows_rollouts(table: Table, has_step: bool, is_named: bool) -> bool:
    """Whether it is no mere evaluation or log. `has_step` and `is_named` are of its path."""
    has_reward = any(map(names.is_reward, table.columns)) or table.find(*ADVANTAGES)
    if not (has_reward and _has_texts(table) and has_completions(table)):
        return False
    try:
        roles = find_roles(as_episodes(_first_rows(table)), has_step)
    except InputError:
        return False
    columns, basis = roles.columns, roles.basis
    if basis.get("reward") in (None, "values") and not table.find(*ADVANTAGES):
        return False
    has_names = "values" not in (basis.get("prompt"), basis["completion"])
    if "step" not in columns:
        return has_names and has_step
    if is_named and has_names:
        return True
    step, prompt = roles[columns["step"]], _prompt_of(roles)
    if has_names and basis["step"] != "values":
        # A log of metrics may quote one completion at each step.
        return step.distinct < len(step.table)
    is_grouped = step.distinct > 1 and 2 * combinations(step, prompt) <= len(step.table)
    return is_grouped and not _models(roles)


def _has_texts(table: Table) -> bool:
    texts = [name for name in table.columns if not table.is_numeric(name)]
    return len(texts) > 1 or any(holds_conversations(table, name) for name in texts)


def _models(roles: Roles) -> list[str]:
    return [name for name in roles.spelled(vocabulary.MODELS) if roles[name].distinct > 1]


def _prompt_of(roles: Roles) -> Profile:
    """Its own column, or else the opening of each conversation."""
    if "prompt" in roles.columns:
        return roles[roles.columns["prompt"]]
    prompts = split(roles.table.cells[roles.columns["completion"]].to_pylist())[0]
    table = replace(roles.table, cells=pa.table({"prompt": pa.array(prompts, pa.string())}))
    return Roles(table)["prompt"]


def find_roles(table: Table, has_step: bool) -> Roles:
    """Raises `InputError` if one is missing. With `has_step`, the file's path gives the step."""
    roles = _with_texts(_first_rows(table))
    if role := _lacking(roles):
        texts = _free_texts(roles)
        raise _missing(roles, role, texts[0].name if texts else None)
    _find_step(roles, has_step)
    _find_reward(roles)
    _check_reward_is_own(roles)
    if not roles.find(_GROUP, nested=False) and not roles.is_stated("group"):
        roles.take("group", [p.name for p in roles.free() if _names_groups(roles, p)][:1], "values")
    return roles


def parts_of(table: Table, columns: Mapping[str, str]) -> Iterator[str]:
    """The columns of numbers or flags that are parts of the reward."""
    if _has_trls_columns(table):
        # Its reward functions come first and give floats. Columns of `log_extra` follow.
        logged = table.columns[3:-1]
        floats = takewhile(lambda name: _is_float(table, name), logged)
        yield from (name for name in floats if name not in columns.values())
        return
    taken = {*columns.values(), *map(table.find, (*ENDINGS, *ADVANTAGES, *_NO_PART_NAMES))}
    taken.update(name for name in names.x_candidates(table.columns) if _OF_STEPS & {*words(name)})
    for name in table.columns:
        if name in taken or not _is_named_like_a_part(name):
            continue
        first = table.cells[name].slice(0, 20).drop_null().to_pylist()
        if table.is_numeric(name) or (first and {str(c).lower() for c in first} <= _FLAGS):
            yield name


def _is_named_like_a_part(name: str) -> bool:
    """`reward_spec/ground_truth` is what a reward is computed from."""
    parts, last = set(words(name)), set(words(name.rpartition("/")[2]))
    if last & _ANSWER_KEY and not last & _PAID and not name.startswith("rewards/"):
        return False
    return bool(parts & _PAID) or not (parts & _NO_PART or "/" in name)


def _missing(roles: Roles, role: str, guess: str | None) -> InputError:
    why = f"no column holds the {role}. Rollouts need a prompt, a completion and a reward."
    return roles.lacking(why, column_flags(**{role: guess}) if guess else ())


def _is_text(profile: Profile) -> bool:
    return not profile.sample.is_numeric(profile.name) and profile.holds not in ("nothing", "times")


def _length(profile: Profile) -> float:
    return sum(map(len, profile.seen)) / max(1, len(profile.seen))


def _free_texts(roles: Roles) -> list[Profile]:
    """Those that could be prompts or completions, the longest first."""
    models = _models(roles)
    texts = (p for p in roles.free(_is_text) if not p.is_verdict and p.name not in models)
    return sorted(texts, key=_length, reverse=True)


def _first_rows(table: Table) -> Table:
    if len(table) <= _LOOKED_AT:
        return table
    return table.select({name: name for name in table.columns}, np.arange(_LOOKED_AT))


def _with_texts(table: Table) -> Roles:
    """With the prompt and the completion, if it has them."""
    roles = Roles(table)
    roles.reserve_stated("rollouts")
    for role in ROLES["rollouts"]:
        if len(roles.stated_for(role)) > 1:
            raise roles.refusal(f"only one column can hold the {role} of a rollout.")
    if not roles.is_stated("completion"):
        roles.take("completion", conversation_column(table) or [], "format")
    completion = roles.find(_COMPLETION, nested=False)
    if completion and holds_conversations(table, completion):
        if not roles.find(_PROMPT, nested=False) and not roles.is_stated("prompt"):
            roles.take("prompt", _task_id(roles) or [], "name")
        return roles
    prompt = roles.find(_PROMPT, nested=False)
    if prompt and completion:
        return roles
    texts = _free_texts(roles)
    for answers in [roles[completion]] if completion else texts[:3]:
        asked = (
            [roles[prompt]] if prompt else [p for p in texts if p is not answers and p.filled > 0.9]
        )
        shared = [p for p in asked if _is_shared(p, answers)]
        if completion and not _has_prose(shared) and roles.find(_TASK, nested=False):
            break
        if shared and (completion or _length(answers) > 20 or answers.holds == "text"):
            roles.take("completion", answers.name, roles.basis.get("completion", "values"))
            most = max(shared, key=lambda p: (p.holds != "labels", p.distinct)).name
            roles.take("prompt", most, roles.basis.get("prompt", "values"))
            break
    return roles


def _task_id(roles: Roles) -> str | None:
    """A simulated user opens each try of a task with other words, but no two tasks alike."""
    ids = roles.named(_TASK, nested=False)
    if not ids:
        return None
    opening = _prompt_of(roles)
    fitting = (name for name in ids if not _is_shared(opening, roles[name]))
    return next(fitting, None)


def _has_prose(profiles: Iterable[Profile]) -> bool:
    return any(profile.holds != "labels" for profile in profiles)


def _is_shared(prompt: Profile, completion: Profile) -> bool:
    """Whether each of several prompts has several completions."""
    is_recurring = 1 < prompt.distinct <= len(prompt.table) / 2
    return is_recurring and combinations(prompt, completion) > 1.5 * prompt.distinct


def _find_step(roles: Roles, has_step: bool) -> None:
    table = roles.table
    if roles.is_stated("step"):
        roles.take("step", roles.stated_for("step"), "stated")
        return
    counters = names.x_candidates(name for name in table.columns if name not in roles.taken)
    named = [n for n in counters if roles[n].words & _OF_STEPS and not n.lower().endswith("steps")]
    turns = [name for name in named if counts_turns(name, table.numbers(name).values)]
    step = next((name for name in named if name not in turns), None)
    if step or has_step:
        roles.take("step", step or [], "name")
        return
    steps = [p.name for p in roles.free() if _holds_steps(roles, p)]
    if steps and (not turns or steps[0] in counters):
        roles.take("step", max(steps, key=lambda name: roles[name].distinct), "values")
    elif turns:
        raise roles.refusal(
            f"{turns[0]} keeps starting again, so it counts the turns of episodes, and not the "
            "steps of training. Rollouts need the step at which the model wrote them.",
            *column_flags(step=turns[0]),
        )
    elif repeated := [name for name in counters if 1 < roles[name].distinct < len(table)]:
        roles.doubt(
            f"{repeated[0]} is not taken for the step of training, so the rollouts have none.",
            *column_flags(step=repeated[0]),
        )


def _holds_steps(roles: Roles, profile: Profile) -> bool:
    """It advances, and unlike the number of a prompt, has several groups at each value."""
    if not profile.is_whole or profile.distinct < 2 or names.better_way(profile.name):
        return False
    if profile.name in roles.spelled(TASK_IDS):
        return False
    x = profile.table.numbers(profile.name).values
    if min(falls(x), falls(-x)) > profile.distinct / 10:
        return False
    groups = combinations(profile, _prompt_of(roles))
    if 2 * groups > len(profile.table):
        return False
    if names.x_candidates([profile.name]):
        return True
    return groups >= 2 * profile.distinct and not _is_level(profile, _prompt_of(roles))


def _is_level(profile: Profile, prompt: Profile) -> bool:
    """Whether it sorts the prompts into a few classes, as a difficulty does."""
    if profile.words & _OF_STEPS or combinations(profile, prompt) > prompt.distinct:
        return False
    is_whole_file = len(profile.table) < _LOOKED_AT
    return bool(profile.words & _OF_LEVELS) or (is_whole_file and profile.distinct <= _MOST_LEVELS)


def _find_reward(roles: Roles) -> None:
    """With none, but with advantages or several rewards, it is the sum of its parts."""
    table = roles.table
    if _has_trls_columns(table) and len(list(parts_of(table, {}))) > 1:
        # It logs no total, so a column called `reward` is only one of its functions.
        roles.take("reward", roles.stated_for("reward"), "stated")
        return
    named = [roles[name] for name in roles.named(_REWARD, nested=False)]
    fullest = max((profile.filled for profile in named), default=0)
    filled = [profile.name for profile in named if profile.filled >= fullest / 2]
    roles.take(
        "reward", roles.stated_for("reward") if roles.is_stated("reward") else filled[:1], "name"
    )
    if filled or roles.is_stated("reward") or table.find(*ADVANTAGES):
        return
    parts = list(parts_of(table, roles.columns))
    rewards = list(filter(names.is_reward, parts))
    goals = list(filter(names.is_plain_goal, parts))
    total = names.training_reward(filter(names.is_plain_goal, rewards))
    if total or len(rewards) == 1:
        roles.take("reward", total or rewards[0], "name")
    elif len(parts) == 1 and vocabulary.direction(parts[0], of_an_answer=True) != "lower":
        roles.take("reward", parts[0], "values")
    elif len(goals) == 1 and not rewards:
        roles.take("reward", goals[0], "values")
    elif not rewards:
        raise _missing(roles, "reward", names.default_metric(parts) or next(iter(parts), None))


def _check_reward_is_own(roles: Roles) -> None:
    """Nested records that all have their parent's reward are the parts of one rollout."""
    table, reward = roles.table, roles.columns.get("reward")
    is_inherited = reward in table.meta.get(INHERITED, ()) and not roles.is_stated("reward")
    if is_inherited and len(np.unique(table.lines)) < len(table):
        raise roles.refusal(
            f"several records under {place_of(table)} share each {reward}, so they are not "
            "rollouts. To be joined as turns, they need their rollout's id, and its prompt or "
            "task_id."
        )


def _names_groups(roles: Roles, profile: Profile) -> bool:
    """Whether it cuts the rows of one prompt at one step into several groups of one size."""
    if "step" not in roles.columns or not profile.can_name or profile.holds == "text":
        return False
    if not 1 < profile.distinct <= len(profile.table) / 2:
        return False
    step, prompt = roles[roles.columns["step"]], _prompt_of(roles)
    groups = combinations(step, profile)
    if not combinations(step, prompt) < groups == combinations(step, profile, prompt):
        return False
    sizes = np.unique(step.codes * profile.distinct + profile.codes, return_counts=True)[1]
    return bool(np.median(sizes) > 1 and (sizes == np.median(sizes)).mean() > 0.9)
