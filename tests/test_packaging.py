"""What is installed works away from the checkout, beside a user's own modules."""

import json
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

from tests.conftest import unavailable
from tests.serving import ROOT, serving

DRAW_EVERY_PAGE = """
import sys
from streamlit.testing.v1 import AppTest
from rlboard.layout import ROOT
from rlboard.runtime import Launch, Runtime, install
from rlboard.settings import load_settings
from rlboard.shell.navigation import PAGES
import db

assert db.OWNER == "the user" and ROOT.is_relative_to(sys.prefix)
runtime = Runtime(load_settings(), Launch(demo=True))
install(runtime)
runtime.start()
app = AppTest.from_string("from rlboard.shell.frame import main; main()", default_timeout=120).run()
for name, (title, _) in PAGES.items():
    app.switch_page(str(ROOT / "pages" / f"{name}.py")).run()
    assert not app.exception and app.title[0].value == title, (name, app.exception)
runtime.stop()
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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
    copy = tmp_path_factory.mktemp("git") / "rlboard"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Copy", cwd=copy)
    return f"git+{copy.as_uri()}"


def test_the_wheel_holds_one_package(wheel):
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"rlboard"}


@pytest.mark.parametrize("origin", ["wheel", "repository"])
def test_an_installed_copy_serves_beside_the_users_own_modules(origin, request, tmp_path):
    environment, work = tmp_path / "env", tmp_path / "work"
    venv.create(environment, symlinks=True)
    # The dependencies are borrowed. A .pth file is not read recursively, so the checkout is not.
    site = next(environment.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, rlboard = environment / "bin/python", environment / "bin/rlboard"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, request.getfixturevalue(origin), cwd=tmp_path)
    work.mkdir()
    for name in ("db", "arena", "plots", "pages", "rl_core", "app"):
        (work / f"{name}.py").write_text("OWNER = 'the user'\n")
    (work / "log.csv").write_text("step,reward\n1,0.25\n2,0.75\n")

    assert (
        json.loads(run(rlboard, "curve", "log.csv", "--json", cwd=work))["runs"][0]["mean"] == 0.5
    )
    run(rlboard, "report", "log.csv", "-o", "log.html", cwd=work)
    assert "<h1>Training report</h1>" in (work / "log.html").read_text(encoding="utf-8")
    run(python, "-c", DRAW_EVERY_PAGE, cwd=work)
    with serving(work, "log.csv", command=[rlboard], PYTHONPATH=str(work)) as server:
        script = requests.get(f"{server.url}/rlboard-assets/plotly.min.js", timeout=30)
        assert "plotly.js" in script.text[:100]


def test_the_pins_satisfy_the_declared_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = {}
    for pin in map(Requirement, (ROOT / "requirements.txt").read_text().splitlines()):
        if pin.marker is None or pin.marker.evaluate():
            pins[pin.name] = next(iter(pin.specifier)).version
    for wanted in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
