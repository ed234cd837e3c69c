import pandas as pd

from plots.training import component_heatmap, panel_chart, reward_curve
from rl_core.curves.lens import Lens
from rlboard.kinds.training.curves import judge


def view(**columns):
    return judge(pd.DataFrame(columns)).views(Lens(window=2))[0]


def test_the_reward_is_drawn_with_its_average_trend_and_marks():
    run = view(step=[1, 2, 3, 3, 2, 3], reward=[0, 9, 9, 9, 2, 4], milestones=[0, 0, 0, 0, 0, 1])
    figure = reward_curve(run)
    assert {trace.name: list(trace.y) for trace in figure.data} == {
        "Replaced by a restart": [9, 9, 9],
        "Reward": [0, 2, 4],
        "Rolling average (2)": [0, 1, 3],
        "No clear trend": [0, 4],
        "New milestone": [4],
    }
    assert [(note.x, note.text) for note in figure.layout.annotations] == [(2, "Restart")]


def test_milestones_have_an_axis_of_their_own():
    run = view(reward=[1, 2], terminal_bonus=[0, 0.5], milestones=[3, 40])
    bonus, milestones = panel_chart(run, run.panels[0]).data
    assert (list(bonus.y), list(milestones.y), milestones.yaxis) == ([0, 0.5], [3, 40], "y2")


def test_markup_in_a_log_stays_text():
    run = view(reward=[1, 2], phase=["a", "<a href=x>"], **{"rewards/<b>": [1, 2]})
    assert reward_curve(run).layout.annotations[0].text == "Phase &lt;a href=x&gt;"
    assert component_heatmap(run, run.heatmap).data[0].y == ("&lt;b&gt;",)
