"""What people call a project. Its stored name is an identifier, for links and the API."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rl_core.wording import listed

_MOST_NAMED = 3


def project_labels(paths: Mapping[str, Sequence[Path]]) -> dict[str, str]:
    """A distinct label for each name. A project that is given no paths keeps its name."""
    choices = {name: [*_labels(own), name] for name, own in paths.items()}
    while True:
        taken = Counter(own[0] for own in choices.values())
        clashing = [own for own in choices.values() if taken[own[0]] > 1 and len(own) > 1]
        if not clashing:
            return {name: own[0] for name, own in choices.items()}
        for own in clashing:
            del own[0]


def _labels(paths: Sequence[Path]) -> list[str]:
    """The shortest first, and then with more and more of the folders above."""
    depths = range(1, max((len(path.parts) for path in paths), default=0) + 1)
    return [_label(paths, depth) for depth in depths]


def _label(paths: Sequence[Path], depth: int) -> str:
    def tail(path: Path, parts: int) -> str:
        return Path(*path.parts[-parts:]).as_posix()

    if len(paths) > _MOST_NAMED and len({path.parent for path in paths}) == 1:
        return f"{len(paths):,} paths in {tail(paths[0].parent, depth)}"
    namesakes = Counter(path.name for path in paths)
    return listed([tail(path, depth + (namesakes[path.name] > 1)) for path in paths], _MOST_NAMED)
