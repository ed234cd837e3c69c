"""The colours that a run's page and its picture share."""

from plots.theme import BLUE, GREEN, GREY, ORANGE, PINK, PURPLE, RED
from rl_core.curves.view import Panel

TREND, PHASE, MILESTONE, FINDING, REPLACED = GREY, ORANGE, PINK, RED, GREY
# Outside the palette, so that it shows on a run of any colour.
STAR = "#f0e442"

#: Dark enough for white text, on any page.
FINDING_LABEL = "#b34f00"

_BY_LABEL = {"True positives": GREEN, "False positives": RED, "False negatives": ORANGE}


def line_colour(panel: Panel, label: str) -> str:
    if panel.filled:
        return PURPLE
    return _BY_LABEL.get(label.partition(" (")[0], BLUE)
