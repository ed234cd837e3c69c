"""An agent's figures at a million calls, against reading its database again.

From the commit of new calls to the summary and findings, in SQLite, against reading every table
again. These must agree: every figure, after late ratings and a delete too.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs.agents import write_agent_database
from benchmarks.measure import OURS, Row, agree, faster, measure


def run(folder: Path) -> Iterator[Row]:
    write_agent_database(path := folder / "agent.sqlite", 1_000_000)
    ours = measure("rlboard", OURS, "agent.following", path, folder / "store.sqlite")
    scan = measure("full scan", OURS, "agent.full_scan", path)
    seen = ours.answer
    differing = sum(seen["summary"][name] != value for name, value in scan.answer.items())
    remark = (
        f"{agree('All figures and findings', differing, 0)}; first read {seen['first']:.1f} s; "
        f"idle poll {seen['idle'] * 1000:.0f} ms; edits of old rows shown in {seen['late']:.1f} s"
    )
    yield faster("Agent figures at 1M calls, after 100 more", 20, ours, scan, remark=remark)
