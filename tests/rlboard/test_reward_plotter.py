import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from rlboard import log_episode_reward, plot_component_breakdown, plot_reward_curves


@pytest.fixture
def log(tmp_path):
    return tmp_path / "reward_log.csv"


@pytest.fixture
def drawn(monkeypatch):
    """The figure that a plotting function would have saved."""
    monkeypatch.setattr("plots.png.save", lambda figure, path: figure)
    return lambda plot, path: plot(path)


def fill(log, rewards, **more):
    for episode, reward in enumerate(rewards, 1):
        log_episode_reward(log, episode, reward, **{k: v(episode) for k, v in more.items()})


def line(axes, label):
    (found,) = [each for each in axes.lines if each.get_label().startswith(label)]
    return found


def texts(axes):
    return {text.get_text(): text for text in axes.texts}


def test_both_pictures_are_saved_beside_the_log_and_leave_the_backend_alone(log):
    fill(log, [0.1, 0.2], breakdown=lambda e: {"$a^$": e})
    with matplotlib.rc_context({"backend": "svg"}):
        saved = [plot_reward_curves(log, title="$x^$"), plot_component_breakdown(log)]
        assert matplotlib.get_backend() == "svg"
    assert saved == [str(log.with_suffix(".png")), str(log.with_name("component_heatmap.png"))]
    assert all(imread(path).std() > 0 for path in saved)


@pytest.mark.slow
@pytest.mark.parametrize("plot", [plot_reward_curves, plot_component_breakdown])
def test_the_output_folder_is_created_even_for_a_single_episode(log, plot):
    fill(log, [0.1], breakdown=lambda e: {"a": 1})
    out = log.parent / "a" / "b" / "plot.png"
    assert plot(log, out) == str(out)
    assert out.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("plot", [plot_reward_curves, plot_component_breakdown])
@pytest.mark.parametrize("content", [None, "", "episode,total_reward\n"])
def test_a_missing_or_empty_log_gives_none_and_a_warning(log, plot, content, caplog):
    if content is not None:
        log.write_text(content)
    assert plot(log) is None
    assert "reward_log.csv" in caplog.text


def test_no_breakdown_gives_no_heatmap(log):
    fill(log, [0.1])
    assert plot_component_breakdown(log) is None


def test_the_rolling_average_of_ones_is_one(log, drawn):
    fill(log, [1.0] * 30)
    assert line(drawn(plot_reward_curves, log).axes[0], "Rolling").get_ydata() == pytest.approx(1)


def test_bad_rows_are_reported_and_the_rest_drawn(log, drawn, caplog):
    header = "total_reward,episode,phase\n"
    log.write_text(f"{header}0.1,1,1\nbad,2,1\n{header}0.3,3,1\nnan,4,1\n0.5,5,1\n0.")
    top = drawn(plot_reward_curves, log).axes[0]
    assert list(line(top, "Total reward").get_xdata()) == [1, 3, 5]
    assert "Episodes: 3  |  Mean: 0.3  |  Last 10: 0.3  |  Best: 0.5" in texts(top)
    assert "line 3" in caplog.text
    assert "line 8" in caplog.text


def test_a_resumed_run_is_counted_once_and_its_old_stretch_faded(log, drawn):
    for episode in (1, 2, 3, 2, 3, 4):
        log_episode_reward(log, episode, 0.5)
    top = drawn(plot_reward_curves, log).axes[0]
    assert list(line(top, "Total reward").get_xdata()) == [1, 2, 3, 4]
    assert list(line(top, "Replaced").get_xdata()) == [2, 3]


def test_noise_gets_no_arrow_and_a_rise_gets_one(log, drawn):
    fill(log, np.random.default_rng(0).normal(size=100))
    assert line(drawn(plot_reward_curves, log).axes[0], "No clear trend")
    log.unlink()
    fill(log, np.arange(1, 21) / 2)
    rise = line(drawn(plot_reward_curves, log).axes[0], "Trend ↑ 0.5 per episode")
    assert rise.get_ydata() == pytest.approx([0.5, 10])


def test_scales_come_from_the_data_and_marks_stay_in_the_plot(log, drawn):
    columns = {"tp_rate": lambda e: 4 * e, "terminal_bonus": lambda e: 1}
    fill(log, range(-120, -100), phase=lambda e: 1 + (e > 10), milestones=lambda e: e, **columns)
    top, rates, _, milestones = drawn(plot_reward_curves, log).axes
    assert rates.get_ylim()[1] >= 80
    assert milestones.get_ylim()[1] >= 20
    label = texts(top)["Phase 2"]
    assert label.get_position()[0] == 11
    assert top.bbox.contains(*label.get_transform().transform(label.get_position()))
    assert texts(top)["20"].xy == (20, -101)


def test_text_is_dark_on_white_whatever_the_callers_style(log, drawn):
    fill(log, [0.1, 0.2])
    with matplotlib.rc_context({"text.color": "white", "figure.facecolor": "black"}):
        figure = drawn(plot_reward_curves, log)
    assert figure.get_facecolor() == (1, 1, 1, 1)
    assert max(to_rgb(figure.texts[0].get_color())) < 0.3


def test_a_long_log_is_reduced_to_what_can_be_seen(log, drawn):
    rows = "".join(f"{e},{e % 7},{e % 3}\n" for e in range(20_000))
    log.write_text("episode,total_reward,terminal_bonus\n" + rows)
    top, bonus = drawn(plot_reward_curves, log).axes
    assert len(line(top, "Total reward").get_xdata()) < 1500
    assert (len(bonus.patches), len(bonus.collections)) == (0, 1)


def test_the_heatmap_shows_the_logs_own_components_gaps_range_and_episodes(log, drawn):
    log_episode_reward(log, 100, 0.1, breakdown={"correct_reassign": -5})
    log_episode_reward(log, 200, 0.1, breakdown={"correct_reassign": 1, "late_penalty": 30})
    axes = drawn(plot_component_breakdown, log).axes[0]
    (mesh,) = axes.collections
    assert [t.get_text() for t in axes.get_yticklabels()] == [
        "Correct reassign",
        "Late penalty (−)",
    ]
    assert "2 reward components" in axes.get_title()
    assert mesh.get_array().tolist() == [[-5, 1], [None, -30]]
    assert (mesh.get_clim(), axes.get_xlim()) == ((-30, 30), (50, 250))
