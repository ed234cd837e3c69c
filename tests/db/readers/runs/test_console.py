# ruff: noqa: E501
import pytest

from db.readers.files import read_paths

BOX = "-----\n| rollout/ |  |\n|    ep_rew_mean | {v} |\n| time/ |  |\n|    total_timesteps | {i} |\n-----\n"
FORMS = [
    ("Episode: {i}, Steps: 150, Total Reward: {v}\n", "Total Reward"),
    ("\rEpisode {i}\tAverage Score: {v}", "Average Score"),
    ("2024-05-01 10:00:{i:02},123 - INFO - train.py:88 - step={i} reward={v}\n", "reward"),
    ("Epoch [{i}/30] Loss: {v}\n", "Loss"),
    ("episode {i} score {v} eps 0.5\n", "score"),
    ("Ep {i} | Avg reward (last 100): {v} | eps: 0.1\n", "Avg reward (last 100)"),
    ("Epoch {i}/30\n 1/9 [>...] - ETA: 1s - loss: 99\b\b\r9/9 [====] - 1s 2ms/step - loss: {v}\n", "loss"),
    ("\r 3%|#  | {i}/30 [00:01<00:09, 3it/s, loss=99]\r 3%|#  | {i}/30 [00:01<00:09, 3it/s, loss={v}]", "loss"),
    ("\r 3%|#  | {i}/30 [00:01<00:09, 3it/s]{{'loss': 1, 'reward': '{v}', 'epoch': 0.0}}\n", "reward"),
    ("score: 7\n\x1b[36m(Task pid=12)\x1b[0m step:{i} - a/kl:0.1 - critic/score/mean:np.float64({v})\n", "critic/score/mean"),
    ("####\n \x1b[1m Learning iteration {i}/30 \x1b[0m\n\n  Mean reward: {v}\n  Total timesteps: {i}00\n", "Mean reward"),
    (BOX, "rollout/ep_rew_mean"),
]  # fmt: skip


def printed(form, steps=range(1, 31)):
    return "".join(form.format(i=i, v=i + 0.5) for i in steps)


@pytest.mark.parametrize("name", ["slurm-1.out", "log.txt"])
@pytest.mark.parametrize(("form", "metric"), FORMS)
def test_each_printed_form_gives_its_curve(put, runs, name, form, metric):
    put(name, "Using cuda\nlr: 0.001, reward_scale: 2\n" + printed(form) + "\nDone\n")
    (run,) = runs()
    series = run.metrics[run.reward]
    assert (run.reward, series.x.tolist()) == (metric, list(range(1, 31)))
    assert series.y.tolist() == [i + 0.5 for i in range(1, 31)]


def test_steps_that_start_again_each_epoch_count_on_and_tests_stay_apart(put, runs):
    epoch = "Epoch [{e}/3], Step [10/20], Loss: 2\nEpoch [{e}/3], Step [20/20], Loss: 1\nTest set: loss: 7\n"
    put("a.log", "".join(epoch.format(e=e) for e in (1, 2, 3)))
    (run,) = runs()
    assert (run.metrics["Loss"].x.tolist(), run.restarts) == ([10, 20, 30, 40, 50, 60], ())
    assert run.metrics["eval/loss"].x.tolist() == [20, 40, 60]


def test_a_log_is_followed_through_pieces_that_end_anywhere(put, followed, logs):
    text = printed(BOX)
    put("a.log", "")
    poll = followed(logs)
    for at in range(0, len(text), 211):
        poll()
        put("a.log", text[at : at + 211], "ab")
    (run,) = poll()
    assert run.metrics[run.reward].x.tolist() == list(range(1, 31))
    assert not poll.reports


def test_prose_and_source_are_no_runs_and_a_table_stays_a_table(put, logs):
    for name in ("README.txt", "train.py"):
        put(name, printed(FORMS[0][0]))
    put("ideas.txt", "Some words.\n" * 40 + printed(FORMS[0][0], (1, 2, 3)))
    put("table.log", "step,reward,note\n" + printed("{i},{v},loss=3\n"))
    assert [d.format.name for d in read_paths([logs], "runs").datasets] == ["training log"]


EPOCH = "Step {i} | Loss: {v}\nINFO:main: Evaluation Results:\nINFO:main:   Loss: 99\nINFO:main:   Perplexity: 7\nSaved\n"


def test_figures_below_an_evaluation_heading_are_held_out(put, runs):
    put("a.log", printed(EPOCH))
    (run,) = runs()
    assert run.metrics["Loss"].y.tolist() == [i + 0.5 for i in range(1, 31)]
    assert run.metrics["eval/Loss"].y.tolist() == [99] * 30


def test_an_evaluation_heading_holds_across_the_pieces_of_a_followed_log(put, followed, logs):
    text = printed(EPOCH)
    put("a.log", "")
    poll = followed(logs)
    for at in range(0, len(text), 211):
        poll()
        put("a.log", text[at : at + 211], "ab")
    (run,) = poll()
    assert (len(run.metrics["Loss"]), len(run.metrics["eval/Loss"])) == (30, 30)


@pytest.mark.parametrize("name", ["a.log", "log.txt"])
def test_a_log_in_chinese_gives_its_curve(put, runs, name):
    text = printed("当前epoch：{i}/200，本回合的 奖励：{v}，正在保存模型\n", range(1, 201))
    put(name, text.encode(), "wb")
    (run,) = runs()
    series = run.metrics["本回合的 奖励"]
    assert series.x.tolist() == list(range(1, 201))
    assert series.y.tolist() == [i + 0.5 for i in range(1, 201)]


@pytest.mark.parametrize(
    "form",
    [
        "[epoch{i}] loss={v} saved to out/step7.pt\n",
        "Iter{i}/900: loss={v}\n",
        "Epoch {i}/900 running\n+---+\n| loss | {v} |\n+---+\n",
    ],
)
def test_a_counter_may_touch_its_name_or_stand_above_a_box(put, runs, form):
    put("a.log", printed(form, range(0, 900, 5)))
    (run,) = runs()
    assert run.metrics["loss"].x.tolist() == list(range(0, 900, 5))


def test_numbered_names_on_one_line_are_no_counter(put, runs):
    put("a.log", printed("epoch {i}, step1 loss: {v}, step2 loss: 3\n"))
    (run,) = runs()
    assert {"step1 loss", "step2 loss"} <= run.metrics.keys()


def test_a_few_rewards_outside_the_training_are_not_its_curve(put, runs):
    trials = printed("Friction {i}: reward={v}\n", (1, 2, 3))
    put("a.log", trials + printed("epoch {i}/30 mse={v}\n") + trials.replace("Fr", "Eval fr"))
    (run,) = runs()
    assert list(run.metrics) == ["mse"]
    assert (run.reward, run.metrics["mse"].x.tolist()) == ("mse", list(range(1, 31)))


def test_a_training_before_a_tools_own_records_is_not_passed_over_in_silence(put, runs):
    put("a.log", printed(FORMS[0][0], range(50)) + printed(BOX))
    (run,) = runs()
    assert "may hold several trainings" in run.doubt.message


def test_a_chinese_log_is_read_by_its_epochs(put, runs):
    put("a.log", printed("第{i}轮，训练损失：9，测试准确率：{v}\n"))
    (run,) = runs()
    assert (run.reward, run.x_name, run.doubt) == ("测试准确率", "轮", None)
    assert run.metrics[run.reward].x.tolist() == list(range(1, 31))


def test_the_first_of_a_list_is_not_taken_for_the_reward(put, runs):
    put("a.log", printed("Rewards: [-1.0, 0.5]\nstep {i} | mean_reward: {v}\n"))
    (run,) = runs()
    assert (run.reward, "Rewards[0]" in run.metrics) == ("mean_reward", True)


def test_the_time_that_a_step_took_counts_no_steps(put, runs):
    put("a.log", printed("step_time: {v}, loss: {v}\n"))
    assert runs()[0].x_name == "record"


def longer_episodes(ending):
    turns = "Action: left | Reward: 1\n"
    return "".join(f"Episode {i}\n{turns * 5 * i}{ending.format(5 * i)}" for i in range(1, 31))


def test_the_total_of_an_episode_is_judged_and_not_its_turns(put, runs):
    put("a.log", longer_episodes("Total reward: {}\n"))
    (run,) = runs()
    assert run.metrics[run.reward].y.tolist() == list(range(5, 155, 5))


def test_the_reward_of_single_turns_is_not_judged(put, runs):
    put("a.log", longer_episodes("loss: 0.{}\n"))
    assert "a single turn" in runs()[0].doubt.message
