"""Where rlboard's parts live, and the names that they are imported by. Standard library only.

`db`, `plots` and `arena` are common names in users' own projects, so an installed rlboard has those
packages beneath itself, and their imports get its prefix. The wheel is rewritten that way when it
is built. A checkout's install is rewritten as it is imported, so edits take effect at once.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

MOVED = ("arena", "db", "pages", "plots", "rl_core")

_PACKAGE = Path(__file__).resolve().parent

#: Holds `pages/` and `.streamlit/`: the package itself in a wheel, its parent in a checkout.
ROOT = _PACKAGE if (_PACKAGE / "pages").is_dir() else _PACKAGE.parent


def prefixed(source: bytes, name: str) -> bytes:
    """The source with `from db...` as `from rlboard.db...`, on the same lines."""
    import ast

    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source, name)):
        if isinstance(node, ast.ImportFrom) and not node.level and _is_moved(node.module or ""):
            lines[node.lineno - 1] = lines[node.lineno - 1].replace(b"from ", b"from rlboard.", 1)
        elif isinstance(node, ast.Import) and any(_is_moved(alias.name) for alias in node.names):
            raise ValueError(f"{name}, line {node.lineno}: write this import as from ... import.")
    return b"".join(lines)


def find_packages() -> None:
    """Move a checkout's packages, unless the program imports them by their own names already.

    The tests and benchmarks do, and must get the same modules as rlboard does.
    """
    if ROOT == _PACKAGE:
        return
    if all(map(_is_ours, MOVED)):
        for name in MOVED:  # Now, since the working folder may change.
            import_module(name)
    elif _Moved not in sys.meta_path:
        sys.meta_path.insert(0, _Moved)


def prepare_for_pages() -> None:
    """Streamlit compiles the pages' scripts itself, so in a server `db` must be `rlboard.db`."""
    if _Moved in sys.meta_path and _Aliased not in sys.meta_path:
        sys.meta_path.insert(0, _Aliased)


def _is_moved(module: str) -> bool:
    return module.partition(".")[0] in MOVED


def _is_ours(name: str) -> bool:
    loaded = sys.modules.get(name)
    spec = getattr(loaded, "__spec__", None) if loaded else PathFinder.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve().parent == ROOT / name)


class _Moved(SourceFileLoader):
    """Finds and loads rlboard's modules as the wheel has them, with bytecode of their own."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package != "rlboard" or not rest:
            return None
        spec = PathFinder.find_spec(name, [str(ROOT)] if rest in MOVED else path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = cls(name, spec.loader.path)
        return spec

    def source_to_code(self, data: Any, path: Any, *more: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().source_to_code(prefixed(data, path), path, *more, **options)

    def get_data(self, path: str) -> bytes:
        return super().get_data(self._own(path))

    def set_data(self, path: str, data: Any, **options: Any) -> None:
        super().set_data(self._own(path), data, **options)

    def _own(self, path: str) -> str:
        return f"{path.removesuffix('.pyc')}.moved.pyc" if path.endswith(".pyc") else path


class _Aliased(SourceFileLoader):
    """Answers an import of `db.errors` with the module `rlboard.db.errors`."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        return ModuleSpec(name, cls(name, "")) if _is_moved(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(f"rlboard.{self.name}")
