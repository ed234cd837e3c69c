import pytest

from rlboard import curve
from rlboard.demo import DemoRuns
from rlboard.kinds.training.questions import RunChart, RunSummaries


@pytest.fixture
def logs(tmp_path):
    DemoRuns(tmp_path, 0)
    return tmp_path


def test_the_page_gets_the_same_summaries_as_the_command(ask, logs):
    assert set(ask(RunSummaries(), logs)) == set(curve(logs))


def test_a_log_with_nothing_to_draw_is_named_and_the_others_load(ask, logs):
    (logs / "steps.csv").write_text("step,note\n1,a\n2,b\n")
    result = ask(RunSummaries(), logs)
    assert len(result) == 2
    assert "steps.csv: there is nothing to draw" in result.failures[0]


def test_a_reward_csv_gets_phases_milestones_rates_bonus_and_components(ask, logs):
    view = ask(RunChart("curriculum"), logs)
    assert [(mark.x, mark.label) for mark in view.phases] == [(90, "Phase 2"), (190, "Phase 3")]
    assert [mark.label for mark in view.milestones] == [f"Milestone {n}" for n in range(1, 6)]
    assert (len(view.panels[0].lines), view.panels[1].counts.label) == (3, "Milestones")
    assert len(view.heatmap.rows) == 10


def test_another_log_gets_the_panels_its_columns_allow(ask, logs):
    view = ask(RunChart("grpo_maths", x_range=(10, 50)), logs)
    titles = ["Evaluation accuracy", "Entropy", "KL", "Response length"]
    assert [panel.title for panel in view.panels][:4] == titles
    assert ("Collapse" in [mark.label for mark in view.findings], view.heatmap) == (True, None)


def test_one_run_of_several_in_a_file_is_found_by_name(ask, tmp_path):
    (tmp_path / "log.csv").write_text("seed,step,reward,kl\n0,5,1,7\n1,5,2,8\n")
    view = ask(RunChart("log seed=1", metric="kl", x="record"), tmp_path)
    assert (view.reward.raw.x, view.reward.raw.y) == ((1,), (8,))


def test_an_unknown_run_is_an_error(ask, logs):
    with pytest.raises(ValueError, match="no run called 'other'"):
        ask(RunChart("other"), logs)
