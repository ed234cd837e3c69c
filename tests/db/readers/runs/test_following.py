import random
import shutil

import pytest

from tests.binary_logs import VERSION, events, wandb_file


def values(run, metric=None):
    return run.metrics[metric or run.reward].y.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["events.out.tfevents.1.h", "run-a.wandb"])
def test_a_binary_log_growing_in_arbitrary_pieces_gives_each_value_once(put, logs, followed, name):
    def log(length):
        if name.endswith("wandb"):
            return wandb_file([{"_step": s, "reward": s} for s in range(length)])
        return VERSION + events(range(length))

    data, ends = log(60), [len(log(length)) for length in range(1, 61)]
    put(name, data[: ends[0]])
    poll, rng, at = followed(logs), random.Random(0), ends[0]
    while at < len(data):
        size = rng.choice([1, 5, 13, 40, 200])
        put(name, data[at : at + size], "ab")
        at += size
        (run,) = poll()
        assert (values(run), run.skipped) == (list(range(sum(end <= at for end in ends))), 0)
    assert not poll.reports


def test_a_new_event_file_resumes_the_run_and_a_new_folder_is_a_new_one(put, logs, followed):
    put("a/events.out.tfevents.1.h", events([1, 2, 3]))
    poll = followed(logs)
    assert values(poll()[0]) == [1, 2, 3]
    put("a/events.out.tfevents.2.h", events([2], value=lambda step: 9))
    put("b/events.out.tfevents.2.h", events([1]))
    resumed, new = poll()
    assert (values(resumed), resumed.replaced, new.name) == ([1, 9], 2, "b")


@pytest.mark.parametrize("length", [3, 30_000])
def test_sb3_rewriting_its_file_with_a_new_column_is_no_restart(put, logs, followed, length):
    header, rows = "rollout/ep_rew_mean,time/total_timesteps", [f"{s},{s}" for s in range(length)]
    put("ppo/progress.csv", "\n".join([header, *rows, ""]))
    poll = followed(logs)
    assert len(values(poll()[0])) == length
    padded = [f"{header},eval/mean_reward", *(f"{row}," for row in rows), f",{length},7", ""]
    put("ppo/progress.csv", "\n".join(padded))
    (run,) = poll()
    assert (values(run), values(run, run.evaluation)) == (list(range(length)), [7])
    assert (run.restarts, run.skipped) == ((), 0)


def test_a_new_checkpoint_extends_the_run_and_old_ones_may_go(put, logs, followed):
    def save(last):
        history = [{"step": step, "reward": step} for step in range(100, last + 1, 100)]
        put(
            f"a/checkpoint-{last}/trainer_state.json", {"global_step": last, "log_history": history}
        )

    save(200)
    poll = followed(logs)
    assert values(poll()[0]) == [100, 200]
    save(1000)
    assert len(values(poll()[0])) == 10
    shutil.rmtree(logs / "a/checkpoint-200")
    (run,) = poll()
    assert (run.name, len(values(run)), run.restarts, poll.reports) == ("a", 10, (), [])


@pytest.mark.parametrize("length", [3, 8_000])
def test_late_columns_and_a_resume_arrive_in_a_json_log(put, followed, length):
    poll = followed(put("a.jsonl", [{"step": s, "data": {"reward": s}} for s in range(length)]))
    assert poll()[0].evaluation is None
    put("a.jsonl", [{"step": length - 2, "data": {"reward": -1, "eval_acc": 0.5}}], "ab")
    (run,) = poll()
    assert (values(run), values(run, "eval_acc")) == ([*range(length - 2), -1], [0.5])
    assert [restart.at for restart in run.restarts] == [length - 2]
