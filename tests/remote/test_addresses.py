import os
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

import rlboard
from db.remote import mirror as mirrors
from db.remote.address import copies_folder, parse
from db.remote.mirror import fetched, mirror_of
from db.store.engine import open_store
from rlboard.engine.settings import load_settings
from rlboard.engine.workspace import Workspace
from rlboard.kinds.training.questions import ListRuns
from tests.pages.test_choices import board, said  # noqa: F401
from tests.serving import eventually, serving

pytestmark = pytest.mark.slow


def log(rows, level=0):
    return "step,reward\n" + "".join(f"{i},{level + i / 100 + i % 3}\n" for i in range(rows))


def copied():
    return {path.name for path in copies_folder().rglob("*") if path.is_file()}


def count_bytes(mirror):
    """The sizes of all that its connection fetches from now on."""
    sizes, real = [], mirror._system.cat_file

    def counting(*arguments, **keywords):
        data = real(*arguments, **keywords)
        sizes.append(len(data))
        return data

    mirror._system.cat_file = counting
    return sizes


def test_an_address_gives_the_answer_of_the_same_files_here(place, cli, tmp_path):
    place.put("a/train.csv", log(200))
    (tmp_path / "train.csv").write_text(log(200))
    (here,) = rlboard.curve(tmp_path / "train.csv")
    for url in (place.url, f"{place.url}/a/train.csv"):
        (there,) = cli("curve", url, "--json").json["runs"]
        assert (there["points"], there["mean"]) == (200, here.mean)
    assert rlboard.curve(place.url)[0].mean == here.mean


def test_every_command_that_reads_takes_an_address(bucket, cli, tmp_path):
    for seed in range(3):
        bucket.put(f"new_{seed}.csv", log(60, 5 + seed / 10))
        bucket.put(f"old_{seed}.csv", log(60, seed / 10))
    groups = [f"--group={name}={bucket.url}/{name}_*" for name in ("new", "old")]
    assert cli("compare", *groups, "--json").json["best"] == "new"
    assert len(cli("describe", bucket.url, "--json").json["sources"]) == 6
    assert cli("import", bucket.url, "--json").json["datasets"][0]["home"].startswith(bucket.url)
    assert cli("report", bucket.url, "-o", tmp_path / "r.html").code == 0
    bucket.put(
        "votes.csv", "model_a,model_b,winner\n" + "x,y,model_a\nx,y,model_a\ny,x,model_a\n" * 9
    )
    assert cli("rank", f"{bucket.url}/votes.csv").code == 0
    rows = "".join(f"{m},q{i},{int(m == 'x' or i < 5)}\n" for m in "xy" for i in range(30))
    bucket.put("results.csv", "model,item,score\n" + rows)
    gate = ("--baseline", "x", "--fail-on", "worse")
    assert cli("score", f"{bucket.url}/results.csv", *gate).code == 1
    bucket.put("calls.csv", "tool,success\n" + "search,true\nsearch,false\n" * 20)
    assert "search" in cli("agent", f"{bucket.url}/calls.csv").out
    for writing in (["describe", "--save"], ["rebuild"], ["report", tmp_path, "-o"]):
        assert "writes to none" in cli(*writing, bucket.url).err


def test_only_new_bytes_are_fetched_and_a_rewritten_file_is_fetched_whole(place):
    place.put("train.csv", log(20_000))
    copy = fetched(place.url) / "train.csv"
    sizes = count_bytes(mirror_of(place.url))
    place.put("train.csv", log(20_100))
    mirror_of(place.url).refresh()
    assert copy.read_text() == log(20_100)
    assert sum(sizes) == len(log(20_100)) - len(log(20_000)) + 2 * 4096
    for rewritten in (log(30_000, 1), log(30_000, 1).replace("reward", "return"), log(10)):
        place.put("train.csv", rewritten)
        fetched(place.url)
        assert copy.read_text() == rewritten


def edited(text):
    """In its middle, and to the same length."""
    assert text.count("\n9999,99.99\n") == 1
    return text.replace("\n9999,99.99\n", "\n9999,11.11\n")


def test_a_command_sees_an_edit_in_the_middle_of_a_file_that_also_grew(place):
    place.put("train.csv", log(20_000))
    copy = fetched(place.url) / "train.csv"
    place.put("train.csv", edited(log(20_100)))
    fetched(place.url)
    assert copy.read_text() == edited(log(20_100))


@pytest.mark.parametrize("then", ["is still", "doubles", "is asked for by a command"])
def test_following_sees_such_an_edit_even_after_a_restart(account, monkeypatch, then):
    account.put("train.csv", log(20_000))
    copy = fetched(account.url) / "train.csv"
    text = edited(log(20_100))
    account.put("train.csv", text)
    mirror_of(account.url).refresh()
    if then == "is still":
        monkeypatch.setattr(mirrors, "STILL_SECONDS", 0)
    elif then == "doubles":
        text = edited(log(41_000))
        account.put("train.csv", text)
    restarted = mirrors.Mirror(parse(account.url))
    restarted.refresh(is_followed=then != "is asked for by a command")
    assert (copy.read_text() == text, copied()) == (True, {"train.csv"})


def test_a_bucket_vouches_for_old_bytes_so_a_command_fetches_only_new_ones(bucket):
    bucket.put("train.csv", log(20_000))
    fetched(bucket.url)
    sizes = count_bytes(mirror_of(bucket.url))
    bucket.put("train.csv", log(20_100))
    fetched(bucket.url)
    assert sum(sizes) == len(log(20_100)) - len(log(20_000)) + 2 * 4096


def test_an_idle_folder_is_listed_ever_less_often_and_nothing_is_fetched(account):
    account.put("train.csv", log(50))
    os.utime(account.folder / "train.csv", (1e9, 1e9))
    fetched(account.url)
    mirror = mirror_of(account.url)
    sizes = count_bytes(mirror)
    for _ in range(10):
        mirror.refresh()
    last = mirror.copied_at
    mirror.poll(wait=True)
    assert (sizes, mirror.pause, mirror.copied_at) == ([], 60, last)
    account.put("train.csv", log(51))
    mirror.refresh()
    assert mirror.pause == 2


def test_models_and_media_stay_where_they_are_and_deleted_logs_go(place):
    for name in ("a.csv", "b.csv", "config.yaml", "model.safetensors", "clip.mp4", ".git/c.csv"):
        place.put(name, log(5))
    fetched(place.url)
    assert copied() == {"a.csv", "b.csv", "config.yaml"}
    place.delete("b.csv")
    fetched(place.url)
    assert copied() == {"a.csv", "config.yaml"}


def test_no_key_or_address_leads_out_of_the_folder_of_copies(bucket):
    bucket.put("a.csv", log(5))
    bucket.put("../../../../out.csv", log(5))
    fetched(bucket.url)
    assert [path.name for path in copies_folder().parent.parent.rglob("*.csv")] == ["a.csv"]
    assert copies_folder().stat().st_mode & 0o077 == 0
    assert parse("s3://b/../../../etc").copy == copies_folder() / "s3/b/etc"
    for refused in ("s3://../etc", "simplecache::file:///etc", "zip://a.csv::file:///b.zip"):
        with pytest.raises(ValueError, match=r"no valid host|chained"):
            parse(refused)


def test_after_an_outage_nothing_is_lost_or_doubled(account, tmp_path, monkeypatch):
    workspace = Workspace(open_store(str(tmp_path / "store.db")), 0, lambda _: None)
    project = workspace.open_paths([account.url], "p")

    def points():
        mirror_of(account.url).refresh()
        workspace.ingest(project)
        return [row.summary.points for row in workspace.snapshot("p").ask(ListRuns()).rows]

    account.put("train.csv", log(2000)[:-3])
    assert points() == [2000]
    account.put("train.csv", log(9000))
    monkeypatch.setattr(mirrors, "_PIECE_BYTES", 20_000)
    system = mirror_of(account.url)._system
    real, calls = system.cat_file, []

    def dying_midway(*arguments, **keywords):
        calls.append(arguments)
        if len(calls) == 4:
            account.server.stop()
        return real(*arguments, **keywords)

    system.cat_file = dying_midway
    try:
        assert 2000 < points()[0] < 9000
        assert points()[0] < 9000
        assert "cannot be read" in workspace.copies("p").troubles[0]
    finally:
        account.server.start()
    assert (points(), workspace.copies("p").troubles) == ([9000], ())
    assert "s old" in workspace.copies("p").ages[0]


def test_an_unknown_or_changed_host_key_is_refused(account, cli):
    account.put("train.csv", log(50))
    account.trust("other")
    assert "does not match" in cli("curve", account.url).err
    (Path.home() / ".ssh/known_hosts").unlink()
    refused = cli("curve", account.url)
    assert (refused.code, "known_hosts" in refused.err, copied()) == (2, True, set())


def test_credentials_are_neither_stored_nor_shown(bucket, cli):
    bucket.put("train.csv", log(50) + "x\n")
    bucket.put("odd.csv", "step,foo,bar\n" + "".join(f"{i},{i},{-i}\n" for i in range(30)))
    url = bucket.url.replace("://", "://KEYID:hunter2@") + "?token=hunter3"
    commands = (["curve"], ["curve", "--json"], ["import"], ["agent"], ["rebuild", "x"])
    outcomes = [cli(*command, url) for command in commands]
    outcomes.append(cli("curve", url.replace("/runs", "/absent")))
    text = "".join(each.out + each.err for each in outcomes)
    assert f"s3://{bucket.name}/absent: there is no such" in text
    assert f"{bucket.url}/train.csv" in text
    assert not any(word in text for word in ("hunter", "KEYID", str(copies_folder())))
    for path in Path(os.environ["XDG_DATA_HOME"]).rglob("*"):
        assert "hunter" not in str(path)
        assert path.is_dir() or b"hunter" not in path.read_bytes()


def test_a_missing_library_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    assert "pip install s3fs" in cli("curve", "s3://bucket/runs").err
    assert "pip install paramiko" in cli("curve", "sftp://127.0.0.1/runs").err


def test_a_file_url_is_a_path_of_this_machine(cli, tmp_path):
    (tmp_path / "a b.csv").write_text(log(50))
    assert cli("curve", (tmp_path / "a b.csv").as_uri(), "--json").json["runs"][0]["points"] == 50


def test_addresses_may_stand_among_the_paths_of_the_setting(monkeypatch):
    monkeypatch.setenv("RLBOARD_PATHS", "a:b, sftp://host:22/runs,s3://bucket/x")
    assert load_settings().followed == ["a", "b", "sftp://host:22/runs", "s3://bucket/x"]


def test_a_web_server_that_ignores_ranges_gives_each_record_once(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/train.csv?signature=made-up"
        try:
            for text in (log(10), log(2000), log(2100), log(2100).replace("1999,2", "1999,3")):
                (tmp_path / "train.csv").write_text(text)
                assert fetched(url).read_text() == text
        finally:
            server.shutdown()


RESULTS = "model,item,score\n" + "".join(
    f"old,q{i},{int(i % 6 > 0)}\nnew,q{i},1\n" for i in range(42)
)


def test_old_results_on_a_web_server_are_finished_though_their_copy_is_new(tmp_path):
    (tmp_path / "results.csv").write_text(RESULTS)
    os.utime(tmp_path / "results.csv", (1e9, 1e9))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            board = rlboard.score(f"http://127.0.0.1:{server.server_port}/results.csv")
        finally:
            server.shutdown()
    assert board.benchmarks[0].finished


def test_a_connection_that_was_closed_while_idle_is_made_again(account):
    account.put("train.csv", log(50))
    fetched(account.url)
    mirror_of(account.url)._system.client.get_transport().sock.close()
    account.put("train.csv", log(60))
    assert rlboard.curve(account.url)[0].points == 60


def add(dashboard, typed):
    app = dashboard.open("data")
    app.text_input("add-path").set_value(typed)
    return next(button for button in app.button if button.label == "Add").click().run()


def test_the_data_page_takes_an_address_and_says_how_old_its_copy_is(bucket, board):  # noqa: F811
    bucket.put("train.csv", log(50))
    app = add(board, bucket.url)
    assert list(app.dataframe[0].value["Path"]) == [f"{bucket.url}/train.csv"]
    assert any(f"The copy of {bucket.url} is" in each.proto.body for each in app.get("html"))
    bucket.delete("train.csv")
    mirror_of(bucket.url).refresh()
    assert "no such file or folder. It is tried again" in said(board.open("data"))


def test_viewers_of_a_shared_server_add_no_address(bucket, board, tmp_path):  # noqa: F811
    bucket.put("train.csv", log(50))
    board.runtime.access = replace(board.runtime.access, open_to_all=True)
    web = f"http://127.0.0.1:{bucket.server.port}/a.csv"
    for typed in (bucket.url, f"simplecache::{bucket.url}", web, str(parse(bucket.url).copy)):
        assert "only the addresses that it was started with" in said(add(board, typed))
    assert "lies outside" in said(add(board, tmp_path.as_uri()))
    assert copied() == set()


def test_a_server_follows_a_bucket_and_api_mode_shows_the_copys_age(bucket, board, tmp_path):  # noqa: F811
    def points():
        runs = requests.get(f"{server.url}/api/v1/runs", timeout=60).json()["items"]
        return [run["points"] for run in runs]

    bucket.put("train.csv", log(50))
    with serving(tmp_path / "server", bucket.url) as server:
        eventually(lambda: points() == [50])
        bucket.put("train.csv", log(80))
        eventually(lambda: points() == [80])
        board.runtime.access = replace(board.runtime.access, servers=(server.url.rstrip("/"),))
        app = board.open("data", source="API")
        assert any(f"The copy of {bucket.url} is" in each.proto.body for each in app.get("html"))
