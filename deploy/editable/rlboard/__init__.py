"""Stands for the checkout's rlboard in an editable install, such as the one that `make` sets up.

Putting the checkout itself on the import path would hide a user's own `db/` or `tests/`.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

spec = spec_from_file_location(__name__, Path(__file__).parents[3] / "rlboard" / "__init__.py")
sys.modules[__name__] = module = module_from_spec(spec)
spec.loader.exec_module(module)
