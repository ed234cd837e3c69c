"""Build a wheel that installs one top-level package. `rlboard/layout.py` says why."""

import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Relocate(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        package = Path(self._folder.name, "rlboard")
        layout = runpy.run_path(str(Path(self.root, "rlboard", "layout.py")))
        for name in ("rlboard", ".streamlit", *layout["MOVED"]):
            target = package if name == "rlboard" else package / name
            junk = shutil.ignore_patterns("__pycache__", "secrets.toml")
            shutil.copytree(Path(self.root, name), target, ignore=junk)
        for module in package.rglob("*.py"):
            module.write_bytes(layout["prefixed"](module.read_bytes(), module.name))
        build_data["force_include"][str(package)] = "rlboard"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
