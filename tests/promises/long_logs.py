"""Logs long enough that the store keeps its place in them, and reads only what is added."""

from tests.binary_logs import events

_PADDING = "x" * 2000


def long_logs(last):
    """Each file's bytes up to step `last`. The reward is the step."""
    steps = range(1, last + 1)
    rows = "".join(f"{n};{n},0;{_PADDING}\n" for n in steps)
    lines = "".join(f'{{"step": {n}, "reward": {n}, "note": "{_PADDING}"}}\n' for n in steps)
    return {
        "long_table.csv": f"step;reward;note\n{rows}".encode(),
        "long_lines.jsonl": lines.encode(),
        "long_events/events.out.tfevents.1.job": events(steps),
    }
