"""The cards' charts are plain data, so Plotly's own check of them is made here."""

import plotly.graph_objects as go

from plots.cards import card_chart
from plots.theme import BLUE, RED
from rl_core.picture import Dot, Picture, Track


def test_lines_that_end_close_together_have_their_names_apart():
    tracks = (Track("a", (1, 2), (0, 1), BLUE), Track("<b>", (1, 2), (0, 0.99), RED))
    chart = go.Figure(card_chart(Picture("Reward", tracks, mark=1.5, is_share=True)))
    upper, lower = chart.layout.annotations
    assert (upper.text, lower.text) == ("a", "&lt;b&gt;")
    assert upper.y - lower.y > 0.1
    assert chart.layout.shapes[0].x0 == 1.5


def test_a_bad_dot_is_red_and_has_its_interval():
    dots = (Dot("v1", 0.75), Dot("v2", 0.5, 0.25, 0.625, is_bad=True))
    (trace,) = go.Figure(card_chart(Picture("Solved", dots=dots))).data
    assert trace.marker.color == (BLUE, RED)
    assert (trace.error_x.arrayminus, trace.error_x.array) == ((None, 0.25), (None, 0.125))


def test_a_lone_value_is_a_dot_since_a_line_would_show_nothing():
    (trace,) = go.Figure(card_chart(Picture("Loss", (Track("a", (0,), (1,), BLUE),)))).data
    assert trace.mode == "markers"
