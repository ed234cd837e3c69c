"""Real servers on a real PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import text

from db.store.engine import open_store
from rlboard.engine.workspace import DEMO_PROJECT
from tests.api.conftest import Api
from tests.postgres import running
from tests.serving import eventually, serving

POINTS = "/api/v1/points"


def batch(run, *steps):
    return {"run": run, "points": [{"step": step, "reward": step} for step in steps]}


def runs(api, **query):
    return {r["name"]: (r["points"], r["mean"]) for r in api.get("/api/v1/runs", **query)["items"]}


def stored(url, query):
    store = open_store(url)
    with store.connect() as connection:
        rows = connection.scalars(text(query)).all()
    store.dispose()
    return rows


@pytest.fixture(scope="module")
def team(postgres, tmp_path_factory):
    """Two replicas, started together on an empty database."""
    folder, url = tmp_path_factory.mktemp("team"), postgres.new_database()
    log = folder / "shared.csv"
    log.write_text("step,reward\n")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def start(name):
            arguments = (log, "--project", "team", "--demo")
            return Api(stack.enter_context(serving(folder / name, *arguments, RLBOARD_STORE=url)))

        replicas = list(pool.map(start, "ab"))
        yield url, log, replicas
        for api in replicas:
            assert "Traceback" not in api.server.output
            assert "cannot be stored" not in api.server.output


def test_many_who_open_an_empty_database_at_once_all_succeed(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor(6) as pool:
        for store in pool.map(open_store, [url] * 6):
            store.dispose()
    assert len(stored(url, "SELECT * FROM rlboard_version")) == 1


def test_replicas_read_a_shared_growing_file_once(team):
    url, log, replicas = team
    for end in range(10, 51, 10):
        with log.open("a") as file:
            file.writelines(f"{step},{step}\n" for step in range(end - 9, end + 1))
        whole = (end, (end + 1) / 2)
        for api in replicas:
            eventually(lambda a=api, w=whole: runs(a, project="team").get("shared") == w)
    query = "SELECT sum(records) FROM rlboard_chunks JOIN rlboard_files f ON f.id = file_id"
    assert stored(url, f"{query} WHERE path LIKE '%shared.csv'") == [50]


def test_a_batch_sent_to_both_replicas_is_stored_once_and_they_agree(team):
    _, _, (a, b) = team

    def send(api, step):
        return api.post(POINTS, batch("job", step), key=f"k{step}", project="sent").json()["stored"]

    with ThreadPoolExecutor(2) as pool:
        for step in range(1, 10):
            assert sorted(pool.map(send, (a, b), (step, step))) == [0, 1]
    assert runs(a, project="sent") == runs(b, project="sent") == {"job": (9, 5)}
    assert a.get("/api/v1/version", project="sent") == b.get("/api/v1/version", project="sent")


def test_each_replica_grows_its_own_demo_outside_the_shared_store(team):
    url, _, replicas = team
    for api in replicas:
        before = api.get("/api/v1/version", project=DEMO_PROJECT)
        eventually(lambda a=api, b=before: a.get("/api/v1/version", project=DEMO_PROJECT) != b)
        assert api.post("/api/v1/ask/Failures", {}, project=DEMO_PROJECT).json() == []
        assert api.get("/api/v1/agents", project=DEMO_PROJECT)["items"] == [
            "support_agent",
            "travel_agent",
        ]
    assert DEMO_PROJECT not in stored(url, "SELECT name FROM rlboard_projects")


def test_running_replicas_cope_with_a_prune(team, cli, monkeypatch):
    url, _, (a, b) = team
    monkeypatch.setenv("RLBOARD_STORE", url)
    for project in ("team", "doomed"):
        a.post(POINTS, batch("old", 1), key="k", project=project)
        assert "old" in runs(b, project=project)
    names = ("--project", "team", "--project", "doomed", "--project", "default")
    assert cli("prune", *names, "--yes").code == 0
    assert b.send("GET", "/api/v1/runs?project=doomed").status_code == 404
    assert "old" not in runs(b, project="team")
    assert runs(b, project="default") == {}
    assert a.post(POINTS, batch("new", 2), key="k", project="doomed").json()["stored"] == 1
    assert runs(b, project="doomed") == {"new": (1, 2)}


def test_the_app_outlives_its_database_and_never_shows_a_password(postgres, tmp_path):
    log, said = tmp_path / "log.csv", []
    log.write_text("step,reward\n1,1\n")
    call = {"session_id": "s", "tool_name": "t", "success": True, "execution_time_ms": 1}
    with running() as own:
        settings = {
            "RLBOARD_STORE": own.new_database().replace("test@", "test:hunter2@"),
            "DATABASE_URL": own.new_database() + "?password=hunter2",
        }
        with serving(tmp_path / "server", log, "--project", "team", **settings) as server:
            api = Api(server)

            def statuses():
                answers = [
                    api.send("GET", "/health"),
                    api.send("GET", "/api/v1/runs"),
                    api.post("/api/v1/ask/TakeInventory", {}),
                    api.post(POINTS, batch("job", 1), key="k"),
                    api.post("/executions", call, project="default"),
                ]
                said.extend(answer.text for answer in answers)
                said.append(api.send("GET", "/rl/metrics").text)
                said.append(api.post("/api/v1/ask/Survey", {}).text)
                return {answer.status_code for answer in answers}

            assert statuses() <= {200, 201}, said
            own.stop()
            assert statuses() == {503}, said
            with log.open("a") as file:
                file.write("2,3\n")
            eventually(lambda: "cannot be stored" in server.output)
            own.start()
            assert statuses() <= {200, 201}, said
            eventually(lambda: runs(api) == {"log": (2, 2), "job": (1, 1)})
    everything = "\n".join([*said, server.output])
    assert f"127.0.0.1:{own.port}" in everything
    assert "hunter2" not in everything
    assert "Traceback" not in server.output


@pytest.mark.parametrize("setting", ["RLBOARD_STORE", "DATABASE_URL"])
@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:a@hunter2@127.0.0.1/db",
        "postgresql://me:a@b/hunter2@127.0.0.1/db",
        "postgresql:/me:hunter2@127.0.0.1/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_miswritten_address_is_refused_without_its_password(
    setting, address, monkeypatch, tmp_path
):
    from rlboard.engine.settings import load_settings
    from rlboard.server.runtime import Launch, Runtime

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(setting, address)
    with pytest.raises(ValueError, match="cannot be read") as refusal:
        Runtime(load_settings(), Launch())
    assert "hunter2" not in str(refusal.value)
