"""The cells of a log of tool calls, read by role, among whatever other events it holds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from db.decoding.cells import NOT_GIVEN
from db.decoding.corrections import Corrections
from db.decoding.quoting import columns_sentence
from db.decoding.table import Table, Values
from db.decoding.timestamps import LAST_SECOND
from db.readers import call_columns as columns
from db.readers.roles import column_flags
from db.readers.span_exports import nested
from db.readers.spans import LONGEST_ERROR, cut, outcome_of
from rl_core.agent.endings import SILENCE
from rl_core.agent.log import USAGE, numbered
from rl_core.finding import SkippedRow
from rl_core.transcripts.errors import HINT, NO_ERROR, returned_error
from rl_core.vocabulary import verdict_of
from rl_core.wording import listed

#: A call with one of these statuses ran to its end, which says less of an episode or an answer.
_COMPLETED = re.compile(r"completed?|done|2\d\d")
_FAILED_RESULT = r"(?:\w*[_ ])?(?:error|errored|fail|failed|failure|exception|timeout)"
_NEVER_RETURNED = "The call never returned."
_TELLING = re.compile(r"/(error[\w/]*|isError|is_error|status|success|ok|message|content|type)$")
_STATUS_FIELD = re.compile(r"[^/]+/status(_?[cC]ode)?")
_UNDER_WAY = ("start", "started", "running", "pending", "in_progress")
_SIGNS = ("error_message", "result", "result_fields", "level")
_TOTALS = r"(grand )?totals?:?|sum|mean|average"
_TEXTS = (
    "session_id", "tool_name", "call_id", "query", "task_id", "arguments", "result", "release",
)  # fmt: skip


def _meaning(statuses: "pd.Series[str]", stated: Corrections) -> "pd.Series[float]":
    meant = {word: _worked(word, stated) for word in statuses.dropna().unique()}
    return statuses.map(meant).astype(float)


def _worked(status: str, stated: Corrections) -> bool | None:
    if meaning := stated.meaning_of(status):
        return None if meaning == "skip" else meaning == "pass"
    if _COMPLETED.fullmatch(status):
        return True
    if re.fullmatch(r"[45]\d\d", status):
        return False
    # As a status, 0 and 1 can each mean success, and a letter can mean anything.
    verdict = None if re.fullmatch(r"[a-z]|[\d.,]+", status) else verdict_of(status)
    return None if verdict in (None, "partial") else verdict == "pass"


class Cells:
    """Keeps what was wrong with them, and what was assumed."""

    def __init__(self, table: Table) -> None:
        # Nested calls share a line, so here a problem goes by its row.
        self.table, self._lines = replace(table, lines=np.arange(len(table))), table.lines
        self._stated = table.conventions.corrections
        self.roles, self.found = columns.find_columns(table)
        #: What each word among the statuses was taken to mean.
        self.means: dict[str, str] = {}
        self.has_verdicts = True
        self.problems: list[SkippedRow] = []
        self.notes: list[str] = []
        #: As `AgentLog.unread`.
        self.unread: Counter[str] = Counter()
        self._seconds = self._times()
        if self._is_newest_first():
            backwards = self.table.lines[::-1]
            self.table = replace(table, cells=table.cells.take(backwards), lines=backwards)
            self._seconds = self._seconds[::-1]
        self._kinds, self._words = self._event_kinds()

    def problems_by_line(self) -> list[SkippedRow]:
        found = (replace(problem, line=int(self._lines[problem.line])) for problem in self.problems)
        return sorted(found, key=lambda problem: problem.line)

    def check_has_tool(self) -> None:
        is_empty = not (self.table.columns or self.table.skipped or self.table.meta.get("document"))
        if not (is_empty or self.roles.keys() & {"tool_name", "name"}):
            guess = self.found.free(lambda profile: profile.holds == "labels")
            flags = column_flags(tool=min(guess, key=lambda p: len(p.seen)).name) if guess else ()
            raise self.found.refusal(
                f"rlboard cannot tell which column names the tool. {columns_sentence(self.table)}",
                *self.found.quotable(flags),
            )

    def rows(self) -> pd.DataFrame:
        """Those that are a call, or that have no tool and tell of their session."""
        rows = pd.DataFrame({role: self._text(role) for role in _TEXTS})
        for role in ("call_id", "release", "task_id"):
            rows[role] = rows[role].mask(rows[role].str.lower().isin(NOT_GIVEN))
        rows["created_at"] = np.round(self._seconds * 1e6).astype("datetime64[us]")
        rows["tool_name"] = self._tools(rows)
        self._settle_outcome(rows)
        rows["execution_time_ms"] = self._number("execution_time_ms", 0, 1e15, "a duration")
        seconds = self._number("seconds", 0, 1e12, "a duration")
        rows["execution_time_ms"] = rows["execution_time_ms"].fillna(pd.Series(1000 * seconds))
        rows["user_rating"] = self._number("user_rating", 1, 5, "from 1 to 5")
        for name in USAGE:
            rows[name] = self._number(name, 0, 1e15, "an amount")
        rows["outcome"] = self._outcomes()
        rows["is_unread"] = rows["outcome"].isna() & self._text("outcome").notna()
        error, erred = self._errors(rows)
        blank = self._text(*columns.FLAGS).isna()
        is_model = self._is(columns.MODEL_EVENT) & ~self._is(columns.TOOL_EVENT)
        is_model &= rows["tool_name"].isna() | bool(self._is(columns.TOOL_EVENT).any())
        starts = self._starts(rows, blank, erred) & ~is_model
        other = rows["tool_name"].isna() & (self._is(r"\w") & ~self._is(columns.TOOL_EVENT))
        other |= is_model | starts
        tool = rows["tool_name"].notna() & ~other
        rows["success"] = self._successes(tool, ~other, blank, erred)
        rows["error_message"] = error
        rows["model"] = self._text("model").fillna("model").where(is_model)
        rows["model"] = rows["model"].mask(self._is(columns.START_EVENT))
        self._count_unread(rows, tool, blank)
        hung = self._hung(rows, tool, starts)
        rows.loc[hung, ["success", "error_message"]] = 0.0, _NEVER_RETURNED
        tool, other = tool | hung, other & ~hung
        self._note_events(tool, starts, other)
        rows["is_end"] = other & self._is(columns.SESSION_END_EVENT) & ~is_model & ~starts
        rows["tool_name"] = rows["tool_name"].where(tool)
        return rows[self._usable(rows, tool, other, blank)]

    def _usable(
        self, rows: pd.DataFrame, tool: pd.Series, other: pd.Series, blank: pd.Series
    ) -> pd.Series:
        session, judged, bare = rows["session_id"].notna(), rows["success"].notna(), ~tool & ~other
        self._report(tool & blank & ~judged, "the call does not say whether it succeeded")
        self._report(bare & judged, "the call names no tool")
        self._report(bare & blank & ~judged & ~session, "it names no session and no tool")
        if "session_id" in self.roles:
            self._report(
                tool & judged & ~session, "the call has no session, so it is in no episode"
            )
        else:
            self.notes.append(
                "no column names a session, so there are no episodes, sequences or releases."
            )
        if "no_unit" in self.roles and not self.roles.keys() & {"execution_time_ms", "seconds"}:
            name = self.roles["no_unit"][0]
            self.found.doubt(
                f"{name} has no unit, so it is not read as the calls' time. Say so if it holds "
                "milliseconds, or rename it duration_s if it holds seconds.",
                *column_flags(time_ms=name),
            )
        totals = bare & blank & rows["outcome"].isna()
        totals &= rows["session_id"].where(totals).str.fullmatch(_TOTALS, case=False, na=False)
        self._report(totals, "it is a row of totals")
        tells = (other | (bare & blank & ~judged & ~totals)) & session
        return (tool & judged) | tells | rows["model"].notna()

    # Which rows are calls.

    def _event_kinds(self) -> tuple[np.ndarray, list[str]]:
        """Each row's kind as a code, and the words of each code."""
        kinds = pd.Series("", range(len(self.table)), "str")
        for name in self.roles.get("kind", ()):
            kinds += " " + self._column(name).fillna("").str.slice(0, 100)
        codes, written = pd.factorize(kinds)
        return codes, [columns.event_words(kind) for kind in written]

    def _is(self, words: str) -> pd.Series:
        found = np.array([bool(re.search(words, kind)) for kind in self._words], bool)
        return pd.Series(found[self._kinds])

    def _of_its_kind(self, marked: pd.Series) -> np.ndarray:
        """Whether any row of the same kind is marked."""
        return np.isin(self._kinds, np.unique(self._kinds[marked]))

    def _tools(self, rows: pd.DataFrame) -> "pd.Series[str]":
        """A result may name only the id of the call that it answers."""
        is_tool = self._is(columns.TOOL_EVENT)
        if not is_tool.any():
            return rows["tool_name"]
        tools = rows["tool_name"].fillna(self._text("name").where(is_tool))
        if "call_id" not in self.roles:  # Or it follows the only call that is under way.
            events = numbered(rows.assign(tool_name=tools)[is_tool])
            by_session = events["tool_name"].groupby(events["session_id"].fillna(""))
            only = by_session.shift().where(by_session.shift(2).isna())
            return tools.fillna(only.reindex(tools.index).where(self._is(columns.END_EVENT)))
        by_call = tools.groupby([rows["session_id"].fillna(""), rows["call_id"]])
        return tools.fillna(by_call.ffill().fillna(by_call.bfill()).where(is_tool))

    def _starts(self, rows: pd.DataFrame, blank: pd.Series, erred: pd.Series) -> pd.Series:
        """Events that name a tool and are not its result, which another event gives."""
        tool, status = rows["tool_name"].notna(), self._text("status").str.lower()
        starts = tool & status.isin(_UNDER_WAY[:2])
        if "call_id" in self.roles and (waiting := status.isin(_UNDER_WAY)).any():
            again = rows.duplicated(["session_id", "call_id"], keep="last")
            starts |= tool & waiting & again & rows["call_id"].notna()
        if len(self._words) < 2 and not self._is(columns.START_EVENT).any():
            return starts
        ends = self._is(columns.END_EVENT) | self._is(columns.ERROR_EVENT)
        answered = self._text("result", "result_fields").notna() | rows["execution_time_ms"].notna()
        silent = ~ends & ~self._of_its_kind(tool & (~blank | erred | answered))
        others_tell = (tool & (self._is(columns.END_EVENT) | ~blank | answered) & ~erred).any()
        begins = self._is(columns.START_EVENT) & ~ends
        return starts | (tool & (begins | (silent & bool(others_tell))))

    def _unanswered(self, rows: pd.DataFrame, tool: pd.Series, starts: pd.Series) -> pd.Series:
        """The starts that no result follows. A call may start with several kinds of event."""
        of_tools = starts & self._is(columns.TOOL_EVENT)
        kinds = pd.Series(self._kinds)[of_tools if of_tools.any() else starts]
        commonest = kinds.groupby(rows["tool_name"]).transform(lambda own: own.mode()[0])
        begins = (kinds == commonest).reindex(rows.index, fill_value=False)
        keys = ["session_id", "tool_name"]
        if rows["call_id"][begins | tool].notna().all():
            keys.append("call_id")
            begins &= ~rows.assign(begins=begins).duplicated([*keys, "created_at", "begins"])
        calls = rows.groupby(keys, dropna=False).ngroup()
        answers = tool.groupby(calls).transform("sum")
        unanswered: pd.Series = begins & (begins.groupby(calls).cumsum() > answers)
        return unanswered

    def _hung(self, rows: pd.DataFrame, tool: pd.Series, starts: pd.Series) -> pd.Series:
        """The calls that the log outlasts by ten minutes with no result, if most calls get one."""
        if not starts.any():
            return starts
        unanswered = self._unanswered(rows, tool, starts)
        is_late = rows["created_at"] + SILENCE <= rows["created_at"].max()
        # A result that names no tool may answer any call of its session.
        is_result = self._is(columns.TOOL_EVENT) & self._is(columns.END_EVENT)
        sessions = rows["session_id"].fillna("")
        is_in_doubt = sessions.isin(sessions[is_result & rows["tool_name"].isna()])
        hung: pd.Series = unanswered & is_late & ~is_in_doubt & (unanswered.sum() < tool.sum())
        left_out = unanswered & ~hung
        self.unread["row"] += int((left_out & (is_late | rows["created_at"].isna())).sum())
        lost = int(left_out.sum())
        if lost:
            self.notes.append(
                f"calls that began and have no result: {lost:,}. They are left out, though they "
                "may have hung or crashed."
            )
        return hung

    def _count_unread(self, rows: pd.DataFrame, tool: pd.Series, blank: pd.Series) -> None:
        unjudged = tool & rows["success"].isna()
        is_under_way = self._text("status").str.lower().isin(_UNDER_WAY)
        self.unread["status"] = int((unjudged & ~blank & ~is_under_way).sum())
        self.unread["row"] = int((unjudged & (blank | is_under_way)).sum())
        untimed = tool & rows["execution_time_ms"].isna()
        self.unread["time"] = int(
            (untimed & self._text("execution_time_ms", "seconds").notna()).sum()
        )

    def _note_events(self, tool: pd.Series, starts: pd.Series, other: pd.Series) -> None:
        if other.any():
            self.notes.append(
                "records that are not the result of a tool call, such as a call's start or a "
                f"model's answer: {other.sum():,}. They do not count as calls."
            )
        if (
            not starts.any()
            and "call_id" not in self.roles
            and (tool & self._is(columns.ERROR_EVENT)).any()
        ):
            self.notes.append(
                "each error event counts as a call of its own. If it follows another event for "
                "the same call, give both a call_id."
            )

    # Whether each call succeeded.

    def _settle_outcome(self, rows: pd.DataFrame) -> None:
        """With no other verdict, an outcome that changes from call to call is the call's own."""
        if (
            "outcome" not in self.roles
            or self.found.is_stated("outcome")
            or self.roles.keys() & columns.FLAGS
        ):
            return
        outcomes = self._text("outcome").where(rows["tool_name"].notna())
        varies = (outcomes.groupby(rows["session_id"]).nunique() > 1).any()
        if varies or "session_id" not in self.roles:
            self.roles["status"] = self.roles.pop("outcome")
            self.found.columns["success"] = self.found.columns.pop("outcome")
            self.found.basis["success"] = self.found.basis.pop("outcome")
            self.notes.append(f"{self.roles['status'][0]} is read as each call's own status.")

    def _errors(self, rows: pd.DataFrame) -> tuple["pd.Series[str]", pd.Series]:
        """Each row's message, and whether it shows an error in any way but a flag."""
        error = self._text()
        for name in self.roles.get("error_message", ()):
            written = self._column(name)
            error = error.fillna(written.mask(written.str.lower().isin(NO_ERROR)))
        results = pd.concat([rows["result"][rows["result"].str.contains(HINT)], *self._objects()])
        returned = results.map({r: cut(returned_error(r), LONGEST_ERROR) for r in set(results)})
        error = error.fillna(returned.dropna().groupby(level=0).first().astype("str"))
        erred = error.notna() | self._is(columns.ERROR_EVENT)
        for name in filter(_STATUS_FIELD.fullmatch, self.roles.get("result_fields", ())):
            # Beside "ok", a result's status is the call's, and not that of a job it looked up.
            status = self._column(name).str.lower()
            if status.isin(("ok", "success", "200")).any():
                erred |= _meaning(status, self._stated) == 0
        if not self.roles.keys() & columns.FLAGS:
            erred |= self._text("level").str.lower().isin(("error", "critical", "fatal"))
            erred |= rows["result"].str.fullmatch(_FAILED_RESULT, case=False)
        return error.mask(error.str.lower().isin(("true", "1", "yes"))), erred

    def _objects(self) -> Iterator[pd.Series]:
        """Results that the decoder made columns of, as JSON with the fields that tell of errors."""
        telling = [name for name in self.roles.get("result_fields", ()) if _TELLING.search(name)]
        for outer in sorted({columns.result_of(name) for name in telling}):
            names = [name for name in telling if name.startswith(f"{outer}/")]
            fields = pd.DataFrame({name: self._column(name) for name in names}).dropna(how="all")
            rows = list(fields.fillna("").itertuples(index=False, name=None))
            objects = {
                row: nested({n: cell for n, cell in zip(names, row, strict=True) if cell}, outer)
                for row in set(rows)
            }
            yield pd.Series([objects[row] for row in rows], fields.index, "str")

    def _successes(
        self, tool: pd.Series, counts: pd.Series, blank: pd.Series, erred: pd.Series
    ) -> pd.Series:
        """A flag decides, but an error beside it beats it. `counts` marks the rows to report on."""
        said, before = {}, len(self.problems)
        for role in ("success", "is_error"):
            said[role] = self._merged([self.table.flags(n) for n in self.roles.get(role, ())])
        status = self._text("status").str.lower().str.removesuffix(".0")
        meant = _meaning(status, self._stated)
        self._check_statuses(status.where(tool & ~(erred & meant.isna())), meant)
        self._refuse("status", status.notna() & meant.isna(), "known as a success or a failure")
        code = self._number("exit_code", -np.inf, np.inf, "a number")
        others = np.fmin(
            np.fmin(meant, 1 - said["is_error"]), np.where(np.isnan(code), code, code == 0)
        )
        flagged = pd.Series(said["success"]).fillna(others)
        erred = erred | (said["is_error"] == 1)
        settled = set(self.table.lines[(flagged.notna() | erred | ~counts).to_numpy()].tolist())
        self.problems[before:] = [p for p in self.problems[before:] if p.line not in settled]
        if overruled := int((tool & erred & (flagged == 1)).sum()):
            self.notes.append(
                f"calls that are marked as fine, but carry an error: {overruled:,}. "
                "They count as failed."
            )
        assumed = tool & blank & ~erred & self._silence_is_success(tool, flagged, blank)
        if assumed.any() and self.has_verdicts:
            self.notes.append(
                f"calls that do not say whether they succeeded, and show no error: "
                f"{assumed.sum():,}. They count as successes."
            )
        return flagged.mask(assumed, 1.0).mask(erred & (tool | ~counts), 0.0)

    def _check_statuses(self, status: "pd.Series[str]", meant: "pd.Series[float]") -> None:
        """Leaving out a whole class of statuses would bend every success rate."""
        for word, value in meant.groupby(status).first().dropna().items():
            self.means[str(word)] = "pass" if value else "fail"
        unknown = status[meant.isna() & ~status.isin(_UNDER_WAY)].value_counts()
        unknown = unknown[[not self._stated.meaning_of(word) for word in unknown.index]]
        is_only_sign = self.roles.keys() & columns.FLAGS == {"status"}
        if is_only_sign and unknown.sum() > max(2, 0.1 * status.count()):
            meaning = "fail" if "pass" in self.means.values() else "pass"
            words = list(unknown.index[: 8 if meaning == "fail" else 1])
            raise self.found.refusal(
                f"{self.roles['status'][0]} is {listed([repr(w[:30]) for w in words])} in "
                f"{unknown.sum():,} of {status.count():,} calls. Say whether that means a success "
                "or a failure.",
                *(part for word in words for part in ("--means", f"{word}={meaning}")),
            )

    def _silence_is_success(
        self, tool: pd.Series, flagged: pd.Series, blank: pd.Series
    ) -> "bool | pd.Series":
        """Where the log has a way to show a failure, and none to show a success."""
        flags = self.roles.keys() & columns.FLAGS
        if flags == {"is_error"} or (flagged[tool].max() == 0 and "success" not in flags):
            return True
        if flags:
            return self._is(columns.END_EVENT) & ~self._of_its_kind(~blank)
        # A column that only other events fill says nothing of the calls.
        filled = [self._text(role).notna() for role in _SIGNS if role in self.roles]
        has_sign = any(cells[tool].any() or not cells.any() for cells in filled)
        if tool.any() and not has_sign and not (tool & self._is(columns.ERROR_EVENT)).any():
            self.has_verdicts = False
            self.notes.append(
                "nothing in it shows whether a call failed, so there are no success rates. Log "
                "success, a status, an error or the result with each call."
            )
        return True

    # Cells by role. Where several columns play one, the first that is filled counts.

    def _column(self, name: str) -> "pd.Series[str]":
        text: pd.Series[str] = self.table.text(name).to_pandas().astype("str")
        return text.where(text != "")

    def _text(self, *roles: str) -> "pd.Series[str]":
        names = [name for role in roles for name in self.roles.get(role, ())]
        if not names:
            nothing: pd.Series[str] = pa.nulls(len(self.table), pa.large_string()).to_pandas()
            return nothing.astype("str")
        text = self._column(names[0])
        for name in names[1:]:
            text = text.fillna(self._column(name))
        return text

    def _merged(self, reads: list[Values]) -> np.ndarray:
        values = np.full(len(self.table), np.nan)
        for read in reads:
            known = set(self.table.lines[~np.isnan(values)].tolist()) if read.problems else set()
            self.problems += [problem for problem in read.problems if problem.line not in known]
            values = np.where(np.isnan(values), read.values, values)
        return values

    def _number(self, role: str, low: float, high: float, expected: str) -> np.ndarray:
        table, reads = self.table, []
        for name in self.roles.get(role, ()):
            read = table.numbers(name)
            if read.problems and role == "execution_time_ms":
                bare = pc.replace_substring_regex(table.text(name), r"(\d)\s*ms$", r"\1")
                cells = table.cells.set_column(table.columns.index(name), name, bare.cast("string"))
                read = replace(table, cells=cells).numbers(name)
            reads.append(read)
        return self._within(role, self._merged(reads), low, high, expected)

    def _times(self) -> np.ndarray:
        seconds = self._merged([self.table.times(n) for n in self.roles.get("created_at", ())])
        return self._within("created_at", seconds, 0, LAST_SECOND, "a date or time")

    def _is_newest_first(self) -> bool:
        """As log services export it: within its sessions too, and not only from one to the next."""
        seconds = pd.Series(self._seconds).dropna()
        if seconds.empty or not seconds.is_monotonic_decreasing:
            return False
        return bool((seconds.groupby(self._text("session_id").fillna("")).diff() < 0).any())

    def _within(
        self, role: str, values: np.ndarray, low: float, high: float, expected: str
    ) -> np.ndarray:
        outside = (values < low) | (values > high)
        self._refuse(role, outside, expected)
        return np.where(outside, np.nan, values)

    def _outcomes(self) -> "pd.Series[str]":
        written = self._text("outcome")
        meanings = {
            word: outcome_of(self._stated.meaning_of(word) or word)
            for word in written.dropna().unique()
        }
        outcomes = written.map(meanings).astype("str")
        self._refuse("outcome", written.notna() & outcomes.isna(), "success, partial or failure")
        return outcomes

    def _refuse(self, role: str, wrong: ArrayLike, expected: str) -> None:
        if len(rows := np.flatnonzero(wrong)):
            name = self.roles[role][0]
            self.problems += [
                self.table.problem(int(row), f"{name} is {cell[:60]!r}, which is not {expected}")
                for row, cell in zip(rows, self._text(role).iloc[rows], strict=True)
            ]

    def _report(self, wrong: ArrayLike, reason: str) -> None:
        self.problems += [self.table.problem(int(row), reason) for row in np.flatnonzero(wrong)]
