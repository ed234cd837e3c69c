import pytest

from db.ingest.editing import rename
from db.store.alerts import set_note
from db.store.engine import open_store
from rlboard import curve
from rlboard.demo.story import DemoRuns
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.inventory import SourceNames
from rlboard.kinds.training.questions import ListRuns, OverlayRuns, RunChart, RunSummaries


@pytest.fixture
def logs(tmp_path):
    DemoRuns(tmp_path, 0)
    return tmp_path


def test_the_page_gets_the_same_summaries_as_the_command(ask, logs):
    assert set(ask(RunSummaries(), logs)) == set(curve(logs))


def test_a_log_with_nothing_to_draw_is_named_and_the_others_load(ask, logs):
    (logs / "steps.csv").write_text("step,reward\n1,a\n2,b\n")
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
    (tmp_path / "log.csv").write_text("seed,step,reward,kl\n0,5,1,7\n1,5,2,8\n0,6,1,7\n")
    view = ask(RunChart("log seed=1", metric="kl", x="record"), tmp_path)
    assert (view.reward.raw.x, view.reward.raw.y) == ((1,), (8,))


@pytest.mark.parametrize(
    ("metrics", "label"),
    [
        (("loss", "loss"), "Loss"),
        (("reward", "episode_return"), "Reward"),
        (("reward", "loss"), "Reward / Loss"),
    ],
)
def test_the_axis_of_runs_together_says_what_is_drawn(ask, tmp_path, metrics, label):
    for name, metric in zip("ab", metrics, strict=True):
        (tmp_path / f"{name}.csv").write_text(f"step,{metric}\n1,3\n2,2\n3,1\n")
    assert ask(OverlayRuns(("a", "b")), tmp_path).y_label == label


def test_a_stated_direction_holds_for_the_order_of_evaluations(ask, tmp_path):
    for name, last in (("high", 9), ("low", 1)):
        (tmp_path / f"{name}.csv").write_text(f"step,eval_score\n1,5\n2,4\n3,{last}\n")
    (tmp_path / "rlboard.toml").write_text('[[source]]\nmatch = "*.csv"\nbetter = "lower"\n')
    listing = ask(ListRuns(), tmp_path)
    assert [row.name for row in listing.sorted_by("Eval").rows] == ["low", "high"]


def test_an_unknown_run_is_an_error(ask, logs):
    with pytest.raises(ValueError, match="no run called 'other'"):
        ask(RunChart("other"), logs)


def test_tags_and_a_note_outlast_a_rename_and_a_restart_and_filter_the_runs(database, logs):
    workspace = Workspace(open_store(database), settle_seconds=0)
    workspace.ingest(project := workspace.open_paths([logs], "team"))
    named = {run.name: run.id for run in workspace.snapshot("team").ask(SourceNames("runs"))}
    set_note(workspace.store, project, named["curriculum"], [" keep", "", "keep", "v2"], "Best yet")
    rename(workspace.store, project, str(logs / "curriculum.csv"), "final")
    workspace.store.dispose()
    again = Workspace(open_store(database))
    for question in (ListRuns(tags=("v2", "other")), ListRuns("BEST")):
        (row,) = again.snapshot("team").ask(question).rows
        assert (row.name, row.tags, row.note) == ("final", ("keep", "v2"), "Best yet")
    with pytest.raises(ValueError, match="at most 2,000"):
        set_note(again.store, project, named["curriculum"], [], "x" * 2001)
    again.store.dispose()


def test_a_penalty_is_below_zero_in_the_heatmap_whichever_sign_it_was_logged_with(ask, tmp_path):
    header = "step,reward,rewards/tidy,rewards/length_penalty,rewards/kl\n"
    (tmp_path / "run.csv").write_text(header + "1,1,0.5,0.2,-0.1\n2,2,0.7,0.4,-0.3\n")
    heatmap = ask(RunChart("run"), tmp_path).heatmap
    assert heatmap.effects.tolist() == [[0.5, 0.7], [-0.2, -0.4], [-0.1, -0.3]]
    assert heatmap.values[1] == (0.2, 0.4)
