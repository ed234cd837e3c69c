"""Direct and API mode give the same answers, and a server that gives none gets a clear message."""

import json
import threading
from contextlib import contextmanager
from dataclasses import MISSING, fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arena.views.browser import Search
from db.decoding.corrections import Corrections
from db.errors import InputError, SourceError
from db.store.engine import open_store
from rlboard.engine.settings import Settings
from rlboard.engine.workspace import Workspace
from rlboard.kinds.agent.questions import (
    AgentNames,
    ExplorePolicy,
    Recommend,
    SuccessfulSequences,
    SummariseAgent,
)
from rlboard.kinds.arena.questions import Selection
from rlboard.kinds.base import every_question
from rlboard.kinds.project.overview import MorningOverview
from rlboard.kinds.training.media import RunClips
from rlboard.kinds.training.questions import RunAsCsv, RunChart
from rlboard.server import connection
from rlboard.server.fccs import AGENT
from rlboard.server.remote import server_at
from tests.api.conftest import Api
from tests.eval_files import write
from tests.promises.api_thread import answering
from tests.serving import eventually, free_port, serving


@pytest.fixture(scope="module")
def sources(story, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    rows = [
        f"{name},t{task},{seed},{seed + task}"
        for name in "ab"
        for task in (1, 2)
        for seed in (1, 2)
    ]
    (folder / "scores.csv").write_text("\n".join(["algorithm,task,seed,score", *rows, ""]))
    paths = [story, folder / "scores.csv"]
    workspace = Workspace(open_store(str(folder / "direct.db")), settle_seconds=0)
    workspace.ingest(workspace.open_paths(paths, "team"))
    with (
        serving(folder, *paths, "--project", "team") as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(connection, "DEADLINE_SECONDS", 60)
        yield (
            workspace.source("team"),
            server_at(server.url, Settings()).source("team"),
            Api(server),
        )


@pytest.mark.parametrize("kind", every_question(), ids=lambda kind: kind.__name__)
def test_every_question_has_the_same_answer_from_both_sources(kind, sources, story):
    direct, http, api = sources
    values = {
        "run": "curriculum",
        "runs": ("curriculum", "grpo_maths"),
        "selection": Selection(("chat_battles",)),
        "arena": "chat_battles",
        "a": "Kestrel-70B",
        "b": "Heron-Large",
        "by": "category",
        "models": ("Kestrel-70B",),
        "search": Search(),
        "agent": "support_agent",
        "baseline": "travel_agent",
        "tool": "export_invoice",
        "session_id": api.get("/executions")["executions"][0]["session_id"],
        "table": "scores",
        "benchmark": "arithmetic",
        "first": "new-model",
        "second": "baseline",
        "item": "q007",
        "clip": direct.ask(RunClips("grpo_maths"))[0].id,
        "of": "runs",
        "page": "training",
        "subjects": ("curriculum",),
        "name": "curriculum",
        "names": ("curriculum",),
        "corrections": Corrections(better="lower"),
        "path": str(story / "curriculum.csv"),
    }
    needed = {field.name: values[field.name] for field in fields(kind) if field.default is MISSING}
    more = {"SplitRun": {"column": "phase"}, "CompareRuns": {"only": ("baseline", "lower_lr")}}
    if kind.__module__.endswith("browsing"):
        needed["run"] = "grpo_sums"
        more = {
            "SearchRollouts": {"text": "sum"},
            "CompareSteps": {"second": (9, 60), "first": (1, 8)},
        }
    if kind.__name__ == "CompareReleases":
        needed["agent"] = "travel_agent"
    if kind.__name__ in ("RunClips", "ClipContent"):
        needed["run"] = "grpo_maths"
    more["DifferenceBy"] = {"by": "topic"}
    question = kind(**needed | more.get(kind.__name__, {}))
    if not question.waits:
        for source in (http, direct):
            source.ask(MorningOverview())
    answers = [source.ask(question) for source in (http, direct)]
    if issubclass(
        kind, MorningOverview
    ):  # Only the server has a watcher to note when findings opened.
        answers = [(a.subjects, [tracked.finding for tracked in a.findings]) for a in answers]
    assert answers[0] == answers[1]


def test_a_mistake_reads_the_same_from_both_sources(sources):
    for source in sources[:2]:
        with pytest.raises(InputError, match="There is no run called 'other'"):
            source.ask(RunChart("other"))


def test_an_agent_that_is_open_read_only_takes_no_writes(sources):
    call = {"session_id": "s", "tool_name": "t", "success": True, "execution_time_ms": 1}
    assert sources[2].post("/executions", call).status_code == 409


def test_the_command_reads_another_rlboard(sources, cli):
    shown = cli("agent", sources[2].server.url, "--json").json
    assert shown["executions"] == sources[0].ask(SummariseAgent("support_agent")).executions


@contextmanager
def mock(answer):
    """answer(request) gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, {"Content-Type": "text/html"}, "<html>"), "web page"),
        ((401, {}, "{}"), "API_TOKEN"),
        ((502, {"Content-Type": "text/html"}, "<html>"), "HTTP 502"),
        ((200, {}, "[]"), "neither rlboard nor"),
    ],
)
def test_a_server_with_no_usable_answer_gets_its_cause_named(answer, cause):
    with mock(lambda _: answer) as url, pytest.raises(SourceError, match=cause):
        server_at(url, Settings()).projects()


@pytest.mark.parametrize("header", [{}, {"Rlboard-Code": "another"}])
def test_another_version_of_rlboard_is_asked_no_question(header, cli):
    answers = {
        "/api/v1/projects": {"items": ["team"]},
        "/api/v1/project-labels": {"team": "Team"},
        "/api/v1/version": {"version": "1", "complete": True},
    }
    asked = set()

    def answer(request):
        path = request.path.partition("?")[0]
        asked.add(path)
        return 200, header, json.dumps(answers.get(path, []))

    with mock(answer) as url:
        source = server_at(url, Settings()).source("team")
        for question in (AgentNames(), RunAsCsv("run")):
            with pytest.raises(SourceError, match="runs another version of rlboard"):
                source.ask(question)
        done = cli("agent", url)
    assert (done.code, "runs another version of rlboard" in done.err) == (2, True)
    assert asked == set(answers)


def test_the_pages_channel_is_not_listed_and_answers_only_the_same_version(sources):
    api = sources[2]
    assert not [path for path in api.get("/api/v1/openapi.json")["paths"] if "/ask/" in path]
    assert api.post("/api/v1/ask/AgentNames", {}).ok
    for version in (None, "another"):
        refused = api.send("POST", "/api/v1/ask/RunChart", {"Rlboard-Code": version}, json={})
        assert refused.status_code == 409
        assert "only for the same version" in refused.json()["detail"]


def test_a_server_that_is_down_or_silent_is_given_up_on(monkeypatch):
    with pytest.raises(SourceError, match="cannot be reached"):
        server_at(f"http://127.0.0.1:{free_port()}", Settings()).projects()
    monkeypatch.setattr(connection, "DEADLINE_SECONDS", 0.2)
    release = threading.Event()
    with mock(lambda _: release.wait() and (200, {}, "{}")) as url:
        with pytest.raises(SourceError, match="gave no answer within"):
            server_at(url, Settings()).projects()
        release.set()


def test_the_token_goes_to_its_own_server_only_and_never_across_a_redirect():
    seen = {}

    def note(name, answer):
        return lambda request: seen.update({name: request.headers["Authorization"]}) or answer

    with (
        mock(note("other", (401, {}, ""))) as other,
        mock(note("own", (307, {"Location": other}, ""))) as own,
    ):
        settings = Settings(API_BASE_URL=own, API_TOKEN="secret")
        with pytest.raises(SourceError, match="redirects"):
            server_at(own, settings).projects()
        assert seen == {"own": "Bearer secret"}
        with pytest.raises(SourceError):
            server_at(other, settings).projects()
        assert seen["other"] is None


def replaying(recorded):
    bodies = {each["path"]: json.dumps(each["body"]) for each in recorded if each["status"] == 200}

    def answer(request):
        body = bodies.get(request.path)
        return (200, {}, body) if body else (404, {}, '{"detail": "Not Found"}')

    return mock(answer)


def test_an_fccs_server_shows_what_it_offers_and_names_what_it_lacks(shared):
    with replaying(json.loads((shared / "data/agent/api/running.json").read_text())) as url:
        source = server_at(url, Settings()).source("agent")
        summary = source.ask(SummariseAgent(AGENT))
        assert (summary.executions, summary.total_policies, summary.episodes) == (1648, 39, None)
        assert summary.avg_user_rating == pytest.approx(3.9463, abs=1e-4)
        assert "no learning curves" in " ".join(summary.notes)
        assert source.ask(ExplorePolicy(AGENT)).mean_value == pytest.approx(16.7218, abs=1e-4)
        assert source.ask(SuccessfulSequences(AGENT)).best[0].episode_reward == 35.934
        assert source.ask(Recommend(AGENT, "get financial data"))[0].tool_name == "get_members"


def test_an_fccs_server_with_its_services_off_says_so():
    off = {"note": "RL service not available"}
    keys = {"/metrics": "metrics", "/rl/metrics": "metrics", "/executions": "executions"}
    keys["/rl/episodes"] = "episodes"
    recorded = [{"path": p, "status": 200, "body": off | {key: []}} for p, key in keys.items()]
    with replaying(recorded) as url:
        summary = server_at(url, Settings()).source("agent").ask(SummariseAgent(AGENT))
    assert "RL service not available. Check RL_ENABLED=true" in summary.notes[0]


def test_the_guides_routes_answer_as_the_real_server_does_on_its_database(shared, tmp_path):
    recorded = json.loads((shared / "data/agent/api/running.json").read_text())
    theirs = {each["path"]: each["body"] for each in recorded}
    with serving(tmp_path, DATABASE_URL=f"sqlite:///{shared}/data/agent/agent.sqlite") as server:
        api = Api(server)
        for path, key in {
            "/executions": "executions",
            "/executions?tool_name=list_jobs&limit=3": "executions",
            "/metrics?tool_name=smart_retrieve": "metrics",
            "/rl/policy/get_dimensions": "policies",
        }.items():
            for ours, row in zip(api.get(path)[key], theirs[path][key], strict=True):
                assert {name: ours[name] for name in row} == pytest.approx(row)
        assert api.get("/rl/policy/unknown") == theirs["/rl/policy/unknown"]
        assert api.get("/rl/metrics").keys() == theirs["/rl/metrics"].keys()
        assert len(api.get("/rl/episodes", tool_name="get_journals", limit=5)["episodes"]) == 5


@pytest.fixture
def two_agents(tmp_path):
    """A server's address, and a way to read its files again. Half of `old` cannot be used."""
    for name, flags in (("new", ["true"] * 60), ("old", ["true", ""] * 30)):
        rows = (f"s{number},a,{flag},success\n" for number, flag in enumerate(flags))
        write(tmp_path / f"{name}.csv", "session_id,tool,success,outcome\n" + "".join(rows))
    with answering(str(tmp_path / "store.db")) as board:
        project = board.workspace.open_paths(tmp_path.glob("*.csv"), "team")
        board.runtime.first_project = project.name
        board.workspace.ingest(project)
        yield board.url, lambda: board.workspace.ingest(project)


def test_a_gate_on_a_server_minds_the_rows_that_its_baseline_lost(two_agents, cli):
    gate = ("--agent", "new", "--baseline", "old", "--fail-on", "release_regression")
    done = cli("agent", two_agents[0], *gate)
    assert (done.code, "30 rows of old could not be used" in done.err) == (2, True)
    assert cli("agent", two_agents[0], *gate, "--allow-partial").code == 0


def test_flags_on_how_to_read_are_refused_for_a_server(two_agents, cli):
    done = cli("agent", two_agents[0], "--agent", "new", "--means", "success=fail")
    assert (done.code, "rlboard.toml" in done.err) == (2, True)


def test_a_gate_on_a_server_does_not_pass_on_the_copy_of_a_broken_file(two_agents, cli, tmp_path):
    url, read_again = two_agents
    gate = ("agent", url, "--agent", "new", "--fail-on", "tool_regression")
    assert cli(*gate).code == 0
    (tmp_path / "new.csv").write_bytes(b"\x1f\x8b\x08 cut off")
    eventually(lambda: read_again() or cli(*gate).code == 2, 5)
    assert "new.csv" in cli(*gate).err


def test_a_gate_does_not_pass_over_a_project_that_is_still_being_read(cli, tmp_path):
    with answering(str(tmp_path / "store.db")) as board:
        for name in ("first", "second"):
            calls = write(tmp_path / f"{name}.csv", "session_id,tool,success\n" + "s,a,true\n" * 30)
            project = board.workspace.open_paths([calls], name)
        board.runtime.first_project = "first"
        board.workspace.ingest(project)
        done = cli("agent", board.url, "--fail-on", "tool_regression")
    assert (done.code, "still reading first" in done.err) == (2, True)
