"""Add new names, flags, routes and keys to surface.yaml: python -m tests.promises.record"""

import tempfile
from pathlib import Path

from tests.promises.pins import record
from tests.promises.surface import whole_surface

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("\n".join(record(whole_surface(Path(folder)))) or "Nothing is new.")
