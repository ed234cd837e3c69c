import pytest

from db.errors import InputError
from db.readers.files import read_paths


@pytest.fixture
def read(tmp_path):
    def runs(text, x=None, by=None, name="log.csv"):
        (tmp_path / name).write_text(text)
        (dataset,) = read_paths([tmp_path / name], "runs").datasets
        return dataset.read(x, by).runs

    return runs


def rows(header, records):
    return "".join(",".join(map(str, record)) + "\n" for record in [[header], *records])


def test_the_reward_csv_is_read_by_name(read):
    (run,) = read("phase,total_reward,tp_rate,episode\n1,0.5,0.9,7\n2,0.25,0.8,8\n")
    reward = run.metrics[run.reward]
    assert (run.x_name, reward.x.tolist(), reward.y.tolist()) == ("episode", [7, 8], [0.5, 0.25])
    assert run.labels["phase"].names == ("1", "2")


def test_a_default_column_of_zeros_is_unused_but_a_reward_of_zeros_is_not(read):
    (run,) = read("episode,total_reward,tp_rate,fp_rate\n1,0,0,0\n2,0,0,0.1\n")
    assert run.unused == {"tp_rate"}


@pytest.mark.parametrize("third", ["", "{torn", "[1]", "null"])
def test_the_breakdown_becomes_components_with_gaps(read, third):
    cells = ['"{""a"": 1, ""why"": ""x""}"', '"{""a"": 2, ""b"": -0.5}"', third]
    (run,) = read(
        rows("episode,total_reward,breakdown_json", [(i, 1, c) for i, c in enumerate(cells)])
    )
    found = {name: run.metrics[key] for name, key in run.components.items()}
    assert {name: (s.x.tolist(), s.y.tolist()) for name, s in found.items()} == {
        "a": ([0, 1], [1, 2]),
        "b": ([1], [-0.5]),
    }
    assert ["line 4: breakdown_json" in p for p in run.problems] == [True] * bool(third)
    assert (len(run.metrics["total_reward"]), run.skipped) == (3, 0)


def test_a_nested_breakdown_is_joined_with_a_slash(read):
    (run,) = read('episode,total_reward,breakdown_json\n1,1,"{""a"": {""b"": 3}}"\n')
    assert run.metrics[run.components["a/b"]].y.tolist() == [3]


def test_a_value_that_is_no_number_is_reported_and_the_rest_of_its_row_kept(read):
    (run,) = read("step,reward,kl\n1,0.1,5\n2,oops,6\n3,0.3,7\n")
    assert (run.metrics["reward"].x.tolist(), run.metrics["kl"].x.tolist()) == ([1, 3], [1, 2, 3])
    assert run.skipped == 0
    assert "log.csv, line 3: reward is 'oops'" in run.problems[0]


def test_a_reward_that_is_mostly_unreadable_is_still_the_reward(read):
    (run,) = read("step,reward,kl\n1,0.1,5\n2,oops,6\n3,oops,7\n")
    assert (run.reward, len(run.problems)) == ("reward", 2)


def test_a_record_with_no_step_is_skipped_and_counted(read):
    (run,) = read("step,reward\n1,0.1\n,0.2\nthree,0.3\n4,0.4\n5,0.5\n")
    assert (run.metrics["reward"].x.tolist(), run.skipped) == ([1, 4, 5], 2)
    assert "line 4: step is 'three'" in run.problems[1]


@pytest.mark.parametrize(
    ("header", "record", "x"),
    [
        ("total_steps,reward", lambda i: (500, i), "record"),
        ("steps,reward", lambda i: (i * 37 % 50, i), "record"),
        ("steps,episode,reward", lambda i: (10 + i, i, i), "episode"),
        ("episode,step,reward", lambda i: (i // 10, i % 10, i), "episode"),
        ("epoch,step,reward", lambda i: (i // 10, i, i), "step"),
    ],
)
def test_x_is_a_column_that_really_counts(read, header, record, x):
    (run,) = read(rows(header, map(record, range(100))))
    assert (run.x_name, len(run.metrics["reward"])) == (x, 100)


def test_without_a_step_each_run_numbers_its_records_from_one(read):
    runs = read("run,reward\nb,1\na,2\nb,3\n")
    assert [(run.name, run.metrics["reward"].x.tolist()) for run in runs] == [
        ("log run=b", [1, 2]),
        ("log run=a", [1]),
    ]


def test_by_splits_on_any_column_as_well_as_the_seed(read):
    runs = read("algo,seed,step,reward\nppo,0,1,1\nppo,1,1,2\nsac,0,1,3\n", by="Algo")
    assert [run.name for run in runs] == [
        "log algo=ppo seed=0",
        "log algo=ppo seed=1",
        "log algo=sac seed=0",
    ]


def test_a_seed_that_is_new_in_every_episode_splits_nothing(read):
    (run,) = read(rows("episode,seed,reward", [(i, 1000 + i, i) for i in range(30)]))
    assert "seed is new in most records" in run.notes[0]


def test_a_step_cut_short_at_the_end_of_the_file_is_no_restart(read):
    (run,) = read(rows("reward,step", [(0.5, i) for i in range(1, 120)]) + "0.5,12")
    assert run.restarts == ()


def test_times_can_be_x_and_are_kept_as_wall_time(read):
    text = "timestamp,reward\n1970-01-01T00:01:00,1\n1970-01-01T00:02:00,2\n"
    assert read(text, x="timestamp")[0].metrics["reward"].x.tolist() == [60, 120]
    assert read(text)[0].wall_time.y.tolist() == [60, 120]


def test_true_and_false_are_a_metric(read):
    (run,) = read('{"step": 1, "success": true}\n{"step": 2, "success": false}\n', name="a.jsonl")
    assert run.metrics[run.reward].y.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "x", "cause"),
    [
        ("step,note\n1,a\n2,b\n", None, "nothing to draw"),
        ("step,reward\n1,2\n", "epoch", "no column 'epoch'"),
        ("note,reward\na,2\n", "note", "cannot be the x axis"),
    ],
)
def test_an_unusable_log_names_the_file_and_the_cause(read, text, x, cause):
    with pytest.raises(InputError, match=f"log.csv: .*{cause}"):
        read(text, x)
