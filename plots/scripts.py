"""The scripts that draw figures in a browser, on a page or in a report."""

from importlib.resources import files
from pathlib import Path

PLOTLY_JS = Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def with_look(script: Path) -> str:
    """The script's text, after the theme and toolbar that all charts share."""
    parts = (Path(__file__).with_name("look.js"), script)
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)
