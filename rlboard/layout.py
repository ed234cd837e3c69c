"""Where the files that are not imported live."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: Holds `pages/` and `.streamlit/`: the package itself in a wheel, its parent in a checkout.
ROOT = _PACKAGE if (_PACKAGE / "pages").is_dir() else _PACKAGE.parent
