"""`python -m benchmarks [CASE...]`. A missed target is printed; a differing answer is an error."""

import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import cases
from benchmarks.measure import Measured, Row

CASES = [module.name for module in pkgutil.iter_modules(cases.__path__)]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CASES):
        sys.exit(f"There is no case {', '.join(unknown)}. The cases are: {', '.join(CASES)}.")
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    missed = []
    for name in names or CASES:
        with tempfile.TemporaryDirectory(prefix="rlboard-bench-") as folder:
            for row in importlib.import_module(f"benchmarks.cases.{name}").run(Path(folder)):
                print(described(row), flush=True)
                missed += [] if row.met else [row.work]
    print("\nMissed: " + "; ".join(missed) if missed else "\nEvery target was met.")


def described(row: Row) -> str:
    lines = [f"\n{row.work}: {'met' if row.met else 'MISSED'} ({row.target})", _line(row.ours)]
    for other in row.others:
        ratio = other.seconds / row.ours.seconds
        how = f"{ratio:.1f}× faster" if ratio >= 1 else f"{1 / ratio:.2f}× as long"
        lines.append(f"{_line(other)}   {row.ours.who}: {how}")
    return "\n".join(lines + [f"  {row.remark}"] * bool(row.remark))


def _line(measured: Measured) -> str:
    memory = f"{measured.megabytes:,.0f} MB" if measured.megabytes else ""
    return f"  {measured.who:<32}{measured.seconds:>10.4g} s{memory:>10}"


if __name__ == "__main__":
    main(sys.argv[1:])
