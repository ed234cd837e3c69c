import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def collected(hash_seed):
    options = ["--collect-only", "--quiet", "--assert=plain", "-p", "no:cacheprovider"]
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
        check=True,
    )
    return [line for line in listing.stdout.splitlines() if "::" in line]


def test_tests_are_named_alike_whenever_and_by_whichever_worker_they_are_collected():
    """Parallel workers refuse to run otherwise, but only on the days that their clocks differ."""
    first, second = collected("1"), collected("2")
    assert any("test_collection" in name for name in first)
    assert [(a, b) for a, b in zip(first, second, strict=True) if a != b] == []
