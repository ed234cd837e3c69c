"""Every format rlboard reads. The first that matches a file reads it."""

from dataclasses import replace
from itertools import islice
from weakref import WeakKeyDictionary

from db.decoding import console
from db.decoding.corrections import IGNORE, NO_CORRECTIONS, Corrections
from db.decoding.quoting import quotable_columns
from db.decoding.table import Table
from db.errors import InputError
from db.readers.agents import (
    AGENT_DATABASE,
    CALL_TABLE,
    NUMBERED_CALLS,
    TRAJECTORY_FILES,
    TRAJECTORY_TABLE,
)
from db.readers.answers import ANSWERS
from db.readers.battles.arena_hard import ARENA_HARD
from db.readers.battles.blind_sheet import BLIND_SHEET
from db.readers.battles.genarena import GENARENA
from db.readers.battles.layout import NO_HEADER
from db.readers.battles.sides import lacks_header
from db.readers.battles.tables import BATTLE_TABLE
from db.readers.battles.votes import VOTES
from db.readers.dataset import SETTINGS, Format, Kind, called
from db.readers.roles import Roles
from db.readers.run_tables import CHECKPOINT_TABLE, SCORE_TABLE
from db.readers.runs.any_log import ANY_LOG
from db.readers.runs.console import CONSOLE
from db.readers.runs.joining import RUN_FOLDER
from db.readers.runs.long_table import LONG_TABLE
from db.readers.runs.reward_csv import REWARD_CSV
from db.readers.runs.rllib import RLLIB
from db.readers.runs.sb3 import SB3_EVALUATIONS, SB3_MONITOR, SB3_PROGRESS
from db.readers.runs.tensorboard import TENSORBOARD, TENSORBOARD_EXPORT, TENSORBOARD_PART
from db.readers.runs.trackers import MLFLOW_DATABASE, MLFLOW_FOLDER, TRACKIO_DATABASE
from db.readers.runs.trackio_inbox import TRACKIO_INBOX
from db.readers.runs.trainers import PRIME_RL, SPINNING_UP, TRAINER_STATE, VERL
from db.readers.runs.unnamed import UNNAMED
from db.readers.runs.wandb import WANDB_EXPORT, WANDB_RUN
from db.readers.samples.rollouts import ROLLOUTS
from db.readers.samples.tables import SAMPLE_TABLE, may_hold_results
from db.readers.samples.tools import TOOLS
from db.readers.trials import OPTUNA_DATABASE
from db.readers.unnest import layouts

FORMATS: tuple[Format, ...] = (
    # Known by their syntax alone.
    SETTINGS,
    TENSORBOARD_PART,
    TENSORBOARD,
    WANDB_RUN,
    CONSOLE,
    MLFLOW_FOLDER,
    MLFLOW_DATABASE,
    TRACKIO_DATABASE,
    OPTUNA_DATABASE,
    TRACKIO_INBOX,
    PRIME_RL,
    # It matches no one file: `db.readers.jobs` makes it of several logs.
    RUN_FOLDER,
    # A tool's own results come before any table that is known by its values.
    *(format for format in TOOLS if not format.is_shared),
    ROLLOUTS,
    TRAJECTORY_FILES,
    # Battles.
    GENARENA,
    ARENA_HARD,
    VOTES,
    BLIND_SHEET,
    BATTLE_TABLE,
    # Agents.
    AGENT_DATABASE,
    CALL_TABLE,
    # Tables about runs.
    SCORE_TABLE,
    CHECKPOINT_TABLE,
    # Evaluation results.
    *(format for format in TOOLS if format.is_shared),
    SAMPLE_TABLE,
    TRAJECTORY_TABLE,
    ANSWERS,
    # Runs come last, and the most general of them last of all: any table with numbers matches.
    TRAINER_STATE,
    SB3_MONITOR,
    SB3_PROGRESS,
    SB3_EVALUATIONS,
    RLLIB,
    SPINNING_UP,
    VERL,
    TENSORBOARD_EXPORT,
    WANDB_EXPORT,
    REWARD_CSV,
    LONG_TABLE,
    UNNAMED,
    ANY_LOG,
    NUMBERED_CALLS,
)

#: What the store keeps of a file that no format claims. It quotes nothing, not even the header.
NOT_RECOGNISED = (
    "not recognised, so it was not read. To use it, name the file itself, or say what it holds on "
    "the Data page."
)
OTHER_DATABASE = (
    "not recognised: it is a SQLite database of a kind that rlboard does not read. It reads "
    "MLflow's, trackio's, Optuna's, and an agent's, which has a table tool_executions."
)


#: For each kind, the format that takes any table, once the user has said what it holds.
GENERAL: dict[str, Format] = {
    "runs": ANY_LOG,
    "evals": SAMPLE_TABLE,
    "rollouts": ROLLOUTS,
    "battles": BATTLE_TABLE,
    "calls": CALL_TABLE,
}


def recognise(table: Table, kind: Kind | None = None) -> Format | None:
    """The format of a table, among those of one kind if the user has said what it holds."""
    return _recognised(table, kind)[0]


def claim(table: Table) -> Format | None:
    """The format of a table that was only found in a folder, which takes evidence."""
    stated = table.conventions.corrections
    if stated.columns and not (stated.kind or stated.origin or stated.is_loose):
        # These are one command's flags, which do not say what every file in a folder holds.
        for kind in (GENERAL[name].kind for name in stated.kinds):
            found = claim_for_command(table, kind, stated)
            if found and found.is_of(kind):
                return found
        return None
    format, is_evident = _recognised(table, None)
    return format if is_evident else None


def claim_for_command(
    table: Table, kind: Kind, flags: Corrections, below: Corrections = NO_CORRECTIONS
) -> Format | None:
    """As `claim`, for a command that wants one kind. The columns that it names are evidence."""
    bare = table.corrected(replace(flags, columns=()).over(below))
    shared = (f for f in _candidates(bare, None) if f.is_shared and f.kind == kind)
    own = next((format for format in shared if format.matches(bare)), None) or claim(bare)
    # Results and battles have columns of numbers too, which does not make them runs.
    is_other = kind == "runs" and own is not None and not own.is_of(kind)
    named = flags.named_columns
    return recognise(table) if named and not is_other and has_columns(table, named) else own


def is_rollouts(table: Table) -> bool:
    return ROLLOUTS in _candidates(table, None) and _matches(ROLLOUTS, table)


def _candidates(table: Table, kind: Kind | None) -> list[Format]:
    stated = table.conventions.corrections
    if kind:
        return [format for format in FORMATS if format.is_of(kind)]
    if not stated.says_kind:
        return list(FORMATS)
    wanted = [GENERAL[name].kind for name in stated.kinds if name in GENERAL]
    return [f for f in FORMATS if f is SETTINGS or any(map(f.is_of, wanted))]


#: A table that is found in a folder is asked about twice, and a wide one takes long.
_known: WeakKeyDictionary[Table, dict[Kind | None, tuple[Format | None, bool]]] = (
    WeakKeyDictionary()
)


def _recognised(table: Table, kind: Kind | None) -> tuple[Format | None, bool]:
    """The format, and whether there is evidence for it."""
    known = _known.setdefault(table, {})
    if kind not in known:
        known[kind] = _first_format(table, kind)
    return known[kind]


def _first_format(table: Table, kind: Kind | None) -> tuple[Format | None, bool]:
    """Parents come before their children."""
    candidates, stated = _candidates(table, kind), table.conventions.corrections
    top, *_ = _layouts(table, 1) or [table]
    matching = (f for f in candidates if _matches(f, top if f.is_general else table))
    first = next(matching, None)
    if first and (stated.says_kind or first.is_evident(top if first.is_general else table)):
        return first, True
    general = [format for format in candidates if format.is_general]
    for layout in _layouts(table)[1:] if general else ():
        for format in (format for format in general if _matches(format, layout)):
            if format.is_evident(layout):
                return format, True
            first = first or format
    if first is ANY_LOG and SAMPLE_TABLE in candidates and may_hold_results(table):
        return SAMPLE_TABLE, False
    if stated.says_kind:
        said = (GENERAL[name] for name in stated.kinds if name in GENERAL)
        first = next((format for format in said if format in candidates), None)
    return first, bool(first and stated.says_kind)


def _layouts(table: Table, most: int | None = None) -> list[Table]:
    """No layout, if the records are not where the user says. The reader will say so."""
    try:
        return list(islice(layouts(table), most))
    except InputError:
        return []


def _matches(format: Format, table: Table) -> bool:
    try:
        return format.matches(table)
    except InputError:  # A column that the user named is missing. The reader will say so.
        return False


def has_columns(table: Table, names: list[str]) -> bool:
    """Whether its records have them all, at some depth."""
    return any(all(map(Roles(layout).column, names)) for layout in _layouts(table))


def are_meant_for(table: Table, flags: Corrections, below: Corrections) -> bool:
    """Whether flags that were given for many files apply to this one, over what is `below`."""
    if not flags.is_loose or below.kind == IGNORE:
        return not flags.is_loose
    named = flags.named_columns
    if named and has_columns(table.corrected(flags.over(below)), named):
        return True
    own = claim(table.corrected(replace(flags, columns=()).over(below)))
    if own is None or called(own.kind) not in flags.kinds:
        return False
    # A tool's metrics are no columns of its table, so only its reader can tell whether it has them.
    is_of_metrics = {role for role, _ in flags.columns} <= {"metric", "evaluation"}
    return not named or (is_of_metrics and not own.is_general)


def format_named(name: str) -> Format:
    return {format.name: format for format in FORMATS}[name]


def first_columns(table: Table) -> str:
    return quotable_columns(table, 12)[:300]


def unrecognised(table: Table, kind: Kind | None = None) -> InputError:
    """Why no format matched, and what one would need."""
    needs: dict[Kind, str] = {
        "runs": "a training log needs a column of numbers",
        "battles": "battles need two sides and a verdict, such as model_a, model_b and winner",
        "answers": "answers to vote on need a prompt, a model and an answer",
        "agent": "tool calls need session_id, tool_name and success, or an error or a result",
        "scores": "a score table needs algorithm, task, seed and score",
        "samples": "evaluation results need an item and a score, such as question and correct",
        "rollouts": "rollouts need a prompt, a completion and a reward",
        "trials": "a sweep needs several runs, or a row for each trial",
        "checkpoints": "a table of checkpoints needs model, run and step",
    }
    if table.meta.get("syntax") == "sqlite":
        if tracker := table.meta.get("tracker"):
            what, command = (
                ("trials", "sweep") if OPTUNA_DATABASE.matches(table) else ("runs", "curve")
            )
            return InputError(f"{table.path}: it holds {tracker}'s {what}.", command=command)
        if kind == "runs":
            return InputError(f"{table.path}: {OTHER_DATABASE}")
        why = (
            f"{table.path}: it is not an agent's database: it has no table tool_executions. "
            "If the agent has never run, start it once."
        )
        if kind is None:
            why += " Of other databases, only MLflow's, trackio's and Optuna's are read."
        return InputError(why)
    if kind in (None, "battles") and lacks_header(table):
        return InputError(f"{table.path}: {NO_HEADER}")
    names = first_columns(table)
    columns = f"its columns ({names})" if names else "its columns"
    if table.meta.get("syntax") == console.SYNTAX:
        found = "it is printed text, and not a table"
    elif len(table) and not names:
        found = "it does not look like a table with a header"
    elif len(table):
        found = f"{columns} are not ones that rlboard knows"
    elif table.skipped:
        found = f"no record could be read (line {table.skipped[0].line}: {table.skipped[0].reason})"
    else:
        found = "it holds no records"
    wanted = needs[kind] if kind else "; ".join(needs.values())
    command = ""
    if kind and len(table) and (other := claim(table)) and not other.is_of(kind):
        found = f"{columns} are those of another kind of data"
        command = other.command
    return InputError(f"{table.path}: {found}. {wanted[0].upper()}{wanted[1:]}.", command=command)
