"""Failed calls, grouped by what their message says."""

from dataclasses import dataclass

import pandas as pd

from rl_core.agent.episodes import iso_time

_MOST, _LONGEST = 200, 400
_WITH_DIGIT = r"[A-Za-z_]*[0-9][A-Za-z0-9_]*"
_VARIABLE = "|".join(
    [
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        r"[\w.+-]+@[\w-]+\.[\w.-]*\w",
        rf"{_WITH_DIGIT}(?:[-.,:/]{_WITH_DIGIT})*",
    ]
)


@dataclass(frozen=True)
class ErrorGroup:
    tool_name: str
    #: With # for each number and id. Empty where the call has no message.
    message: str
    calls: int
    first_seen: str | None
    last_seen: str | None
    #: The latest message as written, and its session.
    example: str
    session_id: str | None


@dataclass(frozen=True)
class Errors:
    failures: int
    kinds: int
    #: Commonest first, and at most 200.
    groups: tuple[ErrorGroup, ...]

    @property
    def has_messages(self) -> bool:
        return any(group.message for group in self.groups)

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (g.tool_name, g.message or "(no message)", g.calls, g.first_seen, g.last_seen,
             g.session_id, g.example)
            for g in self.groups
        ]  # fmt: skip
        times = ["First seen (UTC)", "Last seen (UTC)"]
        titles = ["Tool", "Error", "Calls", *times, "Latest session", "Latest message"]
        frame = pd.DataFrame(rows, columns=titles).astype(dict.fromkeys(times, "datetime64[us]"))
        return frame.dropna(axis="columns", how="all")


def group_errors(calls: pd.DataFrame, tool: str | None = None) -> Errors:
    failed = calls[~calls["success"].astype(bool)]
    if tool is not None:
        failed = failed[failed["tool_name"] == tool]
    if failed.empty:
        return Errors(0, 0, ())
    written = failed["error_message"].astype("str").fillna("").str.strip().map(_shortened)
    masked = written.str.replace(_VARIABLE, "#", regex=True).str.replace(r"\s+", " ", regex=True)
    groups = (
        failed.assign(written=written, masked=masked, at=pd.to_datetime(failed["created_at"]))
        .groupby(["tool_name", "masked"], as_index=False)
        .agg(
            calls=("success", "size"),
            first=("at", "min"),
            last=("at", "max"),
            example=("written", "last"),
            session=("session_id", "last"),
        )
    )
    rows = groups.nlargest(_MOST, "calls").itertuples(index=False)
    return Errors(
        len(failed),
        len(groups),
        tuple(
            ErrorGroup(
                name, text, int(count), iso_time(first), iso_time(last), example,
                None if pd.isna(session) else str(session),
            )
            for name, text, count, first, last, example, session in rows
        ),
    )  # fmt: skip


def _shortened(message: str) -> str:
    """A traceback names its error at the end, so the middle goes."""
    half = _LONGEST // 2
    return message if len(message) <= _LONGEST else f"{message[:half]} … {message[-half:]}"
