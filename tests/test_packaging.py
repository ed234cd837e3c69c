"""What is installed works away from the checkout, beside a user's own modules."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rlboard.layout import code_version
from tests.conftest import unavailable
from tests.serving import ROOT, serving

DRAW_EVERY_PAGE = """
from streamlit.testing.v1 import AppTest
from rlboard.layout import ROOT
from rlboard.server.runtime import Launch, Runtime
from rlboard.shell.host import install
from rlboard.engine.settings import load_settings
from rlboard.shell.blocks import PAGES

runtime = Runtime(load_settings(), Launch(demo=True))
install(runtime)
runtime.start()
app = AppTest.from_string("from rlboard.shell.frame import main; main()", default_timeout=120).run()
for name in PAGES:
    app.switch_page(str(ROOT / "pages" / f"{name}.py")).run()
    has_title = any("<h1>" in element.proto.body for element in app.get("html"))
    assert has_title and not app.exception, (name, app.exception)
runtime.stop()
"""

NAMES = ("db", "arena", "plots", "pages", "rl_core", "tests", "benchmarks", "app")

USE_EVERYTHING = """
import importlib, pickle, sys
first, *names = sys.argv[1:]

def import_own():
    assert all(importlib.import_module(name).OWNER == "the user" for name in names)

if first == "own":
    import_own()
import rlboard
from rlboard import *

for episode in range(1, 4):
    log_episode_reward("rewards.csv", episode, episode / 4)
Logger("log.jsonl").log(1, reward=2)
assert Client("http://127.0.0.1:1", spool="spool").close()  # It has nothing to send.
assert [run.mean for run in curve(["log.jsonl", "rewards.csv"])] == [2, 0.5]
plot_reward_curves("rewards.csv", "rewards.png")
board = pickle.loads(pickle.dumps(rank("votes.csv")))
assert [model.name for model in board.models] == ["a", "b"] and board._repr_html_()
with RLService.from_url("agent.db").session("hello") as session:
    assert session.call(session.recommend(["shout"]), str.upper, "a") == "A"
import_own()
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    """Returns its python and its rlboard command."""
    venv.create(folder, symlinks=True)
    # The dependencies are borrowed. They come after the environment's own packages.
    site = next(folder.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python", folder / "bin/rlboard"


def install(folder, *what):
    python, rlboard = new_environment(folder / "env")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, *what, cwd=folder)
    return python, rlboard


def copy_of_checkout(folder):
    junk = shutil.ignore_patterns(".git", ".venv*", ".*_cache")
    return shutil.copytree(ROOT, folder / "rlboard", ignore=junk)


@pytest.fixture(scope="module", autouse=True)
def without_the_checkout():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH")
        yield


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A checkout that `make` has installed, with its python and its command."""
    if not shutil.which("make"):
        unavailable("make is not on PATH")
    checkout = copy_of_checkout(tmp_path_factory.mktemp("made"))
    python, rlboard = new_environment(checkout / ".venv")
    (checkout / ".venv/.installed").touch()
    make_install(checkout)
    return checkout, python, rlboard


def make_install(checkout):
    return run("make", "install", cwd=checkout, env=os.environ | {"PIP_NO_INDEX": "1"})


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that is tried too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    if not shutil.which("git"):
        unavailable("git is not on PATH")
    copy = copy_of_checkout(tmp_path_factory.mktemp("git"))
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Copy", cwd=copy)
    return f"git+{copy.as_uri()}"


def test_the_wheel_holds_one_package(wheel):
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"rlboard"}


def test_a_git_url_installs_what_the_wheel_holds(wheel, repository, tmp_path):
    _, command = install(tmp_path, "--no-compile", repository)
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    files = [path for path in (site / "rlboard").rglob("*") if path.is_file()]
    installed = {path.relative_to(site).as_posix(): path.read_bytes() for path in files}
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.startswith("rlboard/")]
        assert installed == {name: archive.read(name) for name in names}
    assert "Usage: rlboard" in run(command, "--help", cwd=tmp_path)


def test_an_installed_copy_serves_beside_the_users_own_modules(wheel, tmp_path):
    work = tmp_path / "work"
    python, rlboard = install(tmp_path, wheel)
    work.mkdir()
    for name in ("db", "arena", "plots", "pages", "rl_core", "app"):
        (work / f"{name}.py").write_text("OWNER = 'the user'\n")
    (work / "log.csv").write_text("step,reward\n1,0.25\n2,0.75\n")

    assert (
        json.loads(run(rlboard, "curve", "log.csv", "--json", cwd=work))["runs"][0]["mean"] == 0.5
    )
    run(rlboard, "report", "log.csv", "-o", "log.html", cwd=work)
    assert "<h1>Training report</h1>" in (work / "log.html").read_text(encoding="utf-8")
    version = "from rlboard.layout import code_version; print(code_version())"
    assert run(python, "-c", version, cwd=work).strip() == code_version()
    own = "import db, sys; assert db.OWNER == 'the user'"
    run(python, "-c", f"{own}{DRAW_EVERY_PAGE}assert ROOT.is_relative_to(sys.prefix)", cwd=work)
    with serving(work, "log.csv", command=[rlboard], PYTHONPATH=str(work)) as server:
        script = requests.get(f"{server.url}/rlboard-assets/plotly.min.js", timeout=30)
        assert "plotly.js" in script.text[:100]


@pytest.mark.parametrize(
    ("file", "module", "first"),
    [
        ("{}.py", "{}", "own"),
        ("{}/__init__.py", "{}", "rlboard"),
        ("{}/models.py", "{}.models", "own"),
        ("{}/models.py", "{}.models", "rlboard"),
    ],
)
def test_a_checkouts_install_works_beside_the_users_own_modules(
    made, tmp_path, file, module, first
):
    for path in (tmp_path / file.format(name) for name in NAMES):
        path.parent.mkdir(exist_ok=True)
        path.write_text("OWNER = 'the user'\n")
    (tmp_path / "votes.csv").write_text("model_a,model_b,winner\n" + "a,b,a\n" * 3 + "a,b,b\n")
    run(made[1], "-c", USE_EVERYTHING, first, *map(module.format, NAMES), cwd=tmp_path)
    assert (tmp_path / "rewards.png").read_bytes().startswith(b"\x89PNG")


def test_a_checkouts_install_serves_every_page_from_another_folder(made, tmp_path):
    _, python, rlboard = made
    (tmp_path / "db.py").write_text("OWNER = 'the user'\n")
    (tmp_path / "log.csv").write_text("step,reward\n1,0.25\n2,0.75\n")
    run(python, "-c", DRAW_EVERY_PAGE, cwd=tmp_path)
    for command in ([rlboard], [python, "-m", "rlboard"]):
        with serving(tmp_path, "log.csv", command=command) as server:
            runs = requests.get(f"{server.url}/api/v1/runs", timeout=30).json()["items"]
            assert [found["mean"] for found in runs] == [0.5]


def test_make_installs_again_only_after_a_file_is_added_edited_or_deleted(made, tmp_path):
    checkout, python, _ = made
    probe = checkout / "db/probe.py"
    show = "from rlboard.db.probe import VALUE; print(VALUE)"
    for value in (1, 22):
        probe.write_text(f"VALUE = {value}\n")
        assert "Installing" in make_install(checkout)
        assert run(python, "-c", show, cwd=tmp_path) == f"{value}\n"
    assert "Installing" not in make_install(checkout)
    probe.unlink()
    make_install(checkout)
    assert not list((checkout / ".venv").rglob("probe.py"))


def test_the_pins_satisfy_the_declared_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = {}
    for pin in map(Requirement, (ROOT / "requirements.txt").read_text().splitlines()):
        if pin.marker is None or pin.marker.evaluate():
            pins[pin.name] = next(iter(pin.specifier)).version
    for wanted in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
