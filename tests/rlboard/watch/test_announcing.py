import json
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import pytest
import requests

from db.errors import InputError
from db.store.engine import open_store
from rlboard.demo.story import FLATTERY, Demo, write_flattering_run, write_story
from rlboard.engine.settings import Settings, load_settings
from rlboard.engine.workspace import Workspace
from rlboard.kinds.project.overview import MorningOverview
from rlboard.server import webhook
from rlboard.server.alerts import Watcher
from tests.serving import AS_A_PAGE, eventually, free_port, serving
from tests.slack import slack


@pytest.fixture
def channel(monkeypatch):
    monkeypatch.setattr(webhook, "_FIRST_RETRY_SECONDS", 0)
    with slack() as mock:
        yield mock


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def collapsed(path):
    rewards = [min(1, step / 50) if step < 120 else 0 for step in range(200)]
    path.write_text("step,reward\n" + "".join(f"{s},{r}\n" for s, r in enumerate(rewards)))


class Process:
    """What one server does, a look at a time."""

    def __init__(self, database, logs, url, **settings):
        self.workspace, self.said = Workspace(open_store(database), settle_seconds=0), []
        self.workspace.open_paths([logs], "team")
        given = Settings.model_validate({"RLBOARD_WEBHOOK_URL": url, **settings})
        self.watcher = Watcher(self.workspace, given, self.said.append)

    def look(self):
        self.workspace.follow_once()
        self.watcher.watch_once()
        return self.workspace.source("team").ask(MorningOverview())


@pytest.mark.slow
def test_an_opening_is_announced_once_across_replicas_and_restarts(database, logs, channel):
    collapsed(logs / "dead.csv")
    replicas = [Process(database, logs, channel.url) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Process.look, replicas))
    (tracked,) = Process(database, logs, channel.url).look().findings
    assert channel.messages == [
        f"rlboard, project team:\ndead. {tracked.finding.headline}\n"
        f"• dead: Collapse (critical). {tracked.finding.message}"
    ]
    assert tracked.opened


def test_a_finding_can_be_muted_and_resolves_when_its_cause_goes(database, logs, channel):
    collapsed(logs / "dead.csv")
    server = Process(database, logs, channel.url)
    server.workspace.follow_once()
    (tracked,) = server.workspace.source("team").ask(MorningOverview()).findings
    server.workspace.mute("team", tracked.finding.key, True)
    overview = server.look()
    assert ([t.status for t in overview.findings], channel.attempts) == (["muted"], 0)
    assert overview.headline == "Nothing needs attention, apart from what is muted (1)."
    server.workspace.mute("team", tracked.finding.key, False)
    assert (server.look().headline, channel.count("Collapse (")) == ("dead needs attention.", 1)
    with (logs / "dead.csv").open("a") as log:
        log.writelines(f"{step},1\n" for step in range(200, 600))
    assert [(t.status, t.finding.kind) for t in server.look().findings] == [
        ("resolved", "collapse")
    ]


@pytest.mark.parametrize("status", [500, 429, 408, 307])
def test_a_refused_message_is_reported_without_the_secret_and_sent_later(
    status, tmp_path, logs, channel
):
    collapsed(logs / "dead.csv")
    server, channel.status = Process(str(tmp_path / "store.db"), logs, channel.url), status
    server.look()
    assert channel.attempts == 1
    server.look()
    assert server.said == [
        f"RLBOARD_WEBHOOK_URL answered with status {status}. It will be tried again."
    ]
    channel.status = 200
    server.look()
    server.look()
    assert (channel.count("Collapse ("), server.watcher.trouble) == (1, None)


@pytest.fixture
def clock(monkeypatch):
    """The webhook's clock, which moves only when a test moves it."""
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(webhook, "time", clock)
    return clock


@pytest.mark.slow
@pytest.mark.parametrize("as_date", [False, True])
def test_every_replica_waits_as_long_as_slack_asks(database, logs, channel, clock, as_date):
    collapsed(logs / "dead.csv")
    replicas = [Process(database, logs, channel.url) for _ in range(2)]
    channel.status = 429
    channel.retry_after = formatdate(clock.now + 900, usegmt=True) if as_date else "900"
    replicas[0].look()
    channel.status = 200
    for seconds, attempts in ((890, 1), (20, 2)):
        clock.now += seconds
        for replica in replicas:
            replica.look()
        assert channel.attempts == attempts
    assert channel.count("Collapse (") == 1


@pytest.mark.parametrize("retry_after", ["soon", "nan", "-5", "Mon, 01 Jan 99999 00:00:00 GMT"])
def test_a_retry_after_that_is_no_time_holds_nothing_up(tmp_path, logs, channel, retry_after):
    collapsed(logs / "dead.csv")
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    channel.status, channel.retry_after = 429, retry_after
    server.look()
    channel.status = 200
    server.look()
    assert (channel.count("Collapse ("), len(server.said)) == (1, 1)


def test_a_permanent_refusal_is_explained_and_waits_for_a_new_finding(tmp_path, logs, channel):
    collapsed(logs / "dead.csv")
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    channel.status, channel.body = 404, "no_service"
    for _ in range(3):
        server.look()
    assert (channel.attempts, server.said) == (1, [server.watcher.trouble])
    assert (
        "status 404 (no_service). Findings that the webhook refused: 1." in server.watcher.trouble
    )
    channel.status = 200
    collapsed(logs / "later.csv")
    for _ in range(3):
        server.look()
    assert (channel.count("dead:"), channel.count("later:"), server.watcher.trouble) == (1, 1, None)


def test_a_reason_that_repeats_the_address_does_not_show_it(tmp_path, logs, channel):
    collapsed(logs / "dead.csv")
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    channel.status, channel.body = 400, f"Cannot POST\n{channel.url} %2FSECRET-part\x1b"
    server.look()
    assert "(Cannot POST " in server.watcher.trouble
    assert not any(s in server.watcher.trouble.lower() for s in ("secret", "part", "\x1b"))


@pytest.mark.slow
@pytest.mark.parametrize("status", [410, 503])
def test_what_came_and_went_in_a_long_outage_is_announced_after_a_restart(
    database, logs, channel, clock, status
):
    collapsed(logs / "dead.csv")
    server, channel.status = Process(database, logs, channel.url), status
    server.look()
    with (logs / "dead.csv").open("a") as log:
        log.writelines(f"{step},1\n" for step in range(200, 600))
    server.look()
    channel.status, clock.now = 200, clock.now + 86_400
    Process(database, logs, channel.url).look()
    assert channel.count("Collapse (critical, since resolved)") == 1


def test_what_ended_long_before_the_webhook_was_set_is_no_news(tmp_path, logs, channel, clock):
    collapsed(logs / "dead.csv")
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    server.watcher = Watcher(server.workspace, Settings(), server.said.append)
    server.look()
    with (logs / "dead.csv").open("a") as log:
        log.writelines(f"{step},1\n" for step in range(200, 600))
    server.look()
    clock.now += 86_400
    overview = Process(str(tmp_path / "store.db"), logs, channel.url).look()
    assert ([t.status for t in overview.findings], channel.attempts) == (["resolved"], 0)


def test_a_webhook_that_is_down_is_not_named(tmp_path, logs):
    collapsed(logs / "dead.csv")
    server = Process(str(tmp_path / "store.db"), logs, f"http://127.0.0.1:{free_port()}/secret")
    server.look()
    assert "could not be reached" in server.watcher.trouble
    assert "secret" not in server.watcher.trouble


@pytest.mark.slow
def test_many_openings_share_messages_and_names_call_nobody(tmp_path, logs, channel):
    for number in range(11):
        collapsed(logs / f"<!channel> & @here {number}.csv")
    public = {"RLBOARD_PUBLIC_URL": "https://board.example/rl/"}
    server = Process(str(tmp_path / "store.db"), logs, channel.url, **public)
    for _ in range(3):
        server.look()
    assert (len(channel.messages), channel.count("Collapse (")) == (2, 11)
    assert (channel.count("<"), channel.count("@here")) == (0, 0)
    link = (
        "https://board.example/rl/training?project=team&run=%3C%21channel%3E+%26+%40here+0&run-id="
    )
    assert channel.count(link) == 1


@pytest.mark.slow
def test_the_demo_is_never_announced(tmp_path, logs, channel):
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    _running = Demo(server.workspace)
    server.workspace.version("demo (simulated)")
    server.look()
    shown = server.workspace.source("demo (simulated)").ask(MorningOverview())
    assert (bool(shown.findings[0].opened), channel.attempts) == (True, 0)


@pytest.mark.slow
def test_every_area_has_findings_worst_first_with_the_view_that_shows_each(ask, logs):
    write_story(logs)
    found = [tracked.finding for tracked in ask(MorningOverview(), logs).findings]
    severities = [finding.severity for finding in found]
    assert severities == sorted(severities, key=["critical", "warning", "info"].index)
    found = [f for f in found if (f.kind, f.subject) != ("tool_regression", "travel_agent")]
    views = {f.kind: (f.page, {k: v for k, v in f.query.items() if "-id" not in k}) for f in found}
    assert views["suspected_hacking"] == ("training", {"run": "rlhf_helpful"})
    assert views["position"] == ("arena", {"arena": "chat_battles", "tab": "Audit"})
    assert views["release_regression"][1] == {
        "agent": "travel_agent",
        "tab": "Releases",
        "new": "1.5",
    }
    assert views["tool_regression"] == (
        "agent",
        {"agent": "support_agent", "tool": "export_invoice"},
    )


def test_a_run_that_reaches_its_last_step_is_finished(tmp_path, logs, channel):
    server = Process(str(tmp_path / "store.db"), logs, channel.url)
    states = []
    for reached in (10, 20, 30):
        history = [{"step": step, "reward": 1} for step in range(1, reached + 1)]
        state = {"global_step": reached, "max_steps": 30, "log_history": history}
        (logs / "trainer_state.json").write_text(json.dumps(state))
        states += [watched.state for watched in server.look().subjects]
    assert states == ["still", "live", "finished"]


def test_a_setting_that_is_no_address_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("RLBOARD_WEBHOOK_URL", "hooks.example/secret")
    with pytest.raises(InputError, match=r"RLBOARD_WEBHOOK_URL .* starts with https") as raised:
        load_settings()
    assert "secret" not in str(raised.value)


@pytest.mark.slow
def test_a_server_with_no_browser_announces_a_stall_and_only_a_full_token_mutes(
    tmp_path, logs, channel
):
    settings = {"RLBOARD_WEBHOOK_URL": channel.url, "RLBOARD_QUIET_MINUTES": "0.05"}
    tokens = {
        "RLBOARD_TOKEN": "full-token-0123456789",
        "RLBOARD_WRITE_TOKEN": "jobs-token-0123456789",
    }
    full, jobs = ({"Authorization": f"Bearer {token}"} for token in tokens.values())
    (logs / "job.csv").write_text("step,reward\n0,1\n")
    (logs / "job.config.json").write_text('{"total_steps": 100000}')
    steps = iter(range(1, 100_000))

    with serving(tmp_path, logs, **settings, **tokens) as server:
        api = f"{server.url}/api/v1"

        def grow_until_seen():
            with (logs / "job.csv").open("a") as log:
                log.write(f"{next(steps)},1\n")
            url, headers = f"{api}/ask/MorningOverview", full | AS_A_PAGE
            overview = requests.post(url, json={}, headers=headers).json()
            return [watched["state"] for watched in overview["subjects"]] == ["live"]

        eventually(grow_until_seen)
        eventually(lambda: channel.count("job: Stopped logging"))
        (stall,) = requests.get(f"{api}/findings", headers=full).json()["items"]
        mute = {"key": stall["finding"]["key"]}
        assert requests.post(f"{api}/mutes", json=mute, headers=jobs).status_code == 403
        assert requests.post(f"{api}/mutes", json={"key": "no"}, headers=full).status_code == 404
        assert requests.post(f"{api}/mutes", json=mute, headers=full).ok
        assert requests.get(f"{api}/findings", headers=full).json()["items"][0]["status"] == "muted"
    assert channel.count("Stopped logging") == 1


def test_a_worse_release_is_announced(tmp_path, logs, channel):
    rows = [
        f"{release}-{n},search,true,{release},{'success' if n < solved else 'failure'}\n"
        for release, solved in (("v1", 90), ("v2", 40))
        for n in range(100)
    ]
    header = "session_id,tool_name,success,release,outcome\n"
    (logs / "calls.csv").write_text(header + "".join(rows))
    Process(str(tmp_path / "store.db"), logs, channel.url).look()
    (message,) = channel.messages
    assert "v2 is worse than v1" in message


@pytest.mark.slow
def test_a_link_stands_for_a_quoted_completion(tmp_path, logs, channel):
    write_flattering_run(logs, 0)
    public = {"RLBOARD_PUBLIC_URL": "https://board.example"}
    overview = Process(str(tmp_path / "store.db"), logs, channel.url, **public).look()
    assert any(FLATTERY in tracked.finding.message for tracked in overview.findings)
    (message,) = channel.messages
    assert not any(word in message for word in FLATTERY.split() if len(word) > 4)
    assert "[see the link]" in message
    assert "https://board.example/training?" in message


def test_a_link_stands_for_an_error_and_no_control_character_is_sent(tmp_path, logs, channel):
    (logs / "calls.csv").write_text("session_id,tool_name,success\ns,pay,swordfish\n")
    collapsed(logs / "\x1b[2Jde\x07ad\x9b\u202e.csv")
    overview = Process(str(tmp_path / "store.db"), logs, channel.url).look()
    assert any("swordfish" in tracked.finding.message for tracked in overview.findings)
    (message,) = channel.messages
    assert ("swordfish" in message, "/agent?project=team" in message) == (False, True)
    assert ("Collapse" in message, message.replace("\n", "").isprintable()) == (True, True)
