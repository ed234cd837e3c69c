"""An episode's reward is the sum of its calls', whenever their ratings arrive."""

import pytest


def episode(rl, session, early=()):
    """Two untimed successes, worth 10 each."""
    ids = [rl.record_call(session, tool, True, None) for tool in ("find", "book")]
    for stars in early:
        rl.feedback_service.add_user_feedback(ids[0], stars)
    rl.finalize_session(session)
    return ids


def totals(rl):
    with rl.feedback_service.database.read() as sql:
        return [row[0] for row in sql.rows("SELECT episode_reward FROM rl_episodes ORDER BY id")]


@pytest.mark.parametrize(
    ("early", "late", "total"),
    [((), [5], 24), ((), [5, 5], 24), ((), [5, 1], 16), ([4], [1], 16), ([4], [4], 22)],
)
def test_a_late_rating_reaches_the_total_its_metric_and_its_sequence_once(rl, early, late, total):
    first, _ = episode(rl, "chat", early)
    episode(rl, "chat")
    for stars in late:
        rl.feedback_service.add_user_feedback(first, stars)
    assert totals(rl) == [total, 20]
    newest_first = rl.metrics_tracker.get_recent_metrics("episode_reward")
    assert [metric["value"] for metric in newest_first] == [20, total]
    with rl.feedback_service.database.read() as sql:
        sequences = sql.rows("SELECT count, avg_reward FROM rl_tool_sequences")
    assert [tuple(row) for row in sequences] == [(2, pytest.approx((total + 20) / 4))]


def test_a_sequence_that_an_episode_repeats_is_corrected_for_each_time(rl):
    ids = [rl.record_call("chat", "poll", True, None) for _ in range(4)]
    rl.finalize_session("chat")
    rl.feedback_service.add_user_feedback(ids[2], 5)
    with rl.feedback_service.database.read() as sql:
        means = [row[0] for row in sql.rows("SELECT avg_reward FROM rl_tool_sequences")]
    assert means == pytest.approx([44 / 4, 44 / 4])


def test_the_total_follows_with_learning_off_and_from_another_process(open_service, database):
    first, _ = episode(open_service(database, enabled=False), "chat")
    other = open_service(database)
    other.feedback_service.add_user_feedback(first, 1)
    assert other.finalize_session("chat")["episode_reward"] == 16
    assert other.metrics_tracker.get_recent_metrics("episode_reward") == []


def test_a_reward_that_the_caller_stated_is_left_as_stated(rl):
    call = rl.record_call("chat", "find", True, None)
    rl.log_episode("chat", ["find"], 1.5)
    rl.feedback_service.add_user_feedback(call, 5)
    assert totals(rl) == [1.5]
