"""The files in deploy/ agree with the program that they start."""

import re
import shlex
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from rlboard.engine.settings import Settings, load_settings
from tests.serving import ROOT

SERVICE = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["rlboard"]


def test_compose_passes_on_every_setting():
    for name in (field.alias for field in Settings.model_fields.values()):
        assert SERVICE["environment"].get(name, "").startswith(f"${{{name}:"), name
    # A path in the command would overrule RLBOARD_PATHS.
    assert SERVICE["command"][1].startswith("--")


def test_a_setting_that_compose_is_not_given_keeps_its_default(monkeypatch, tmp_path):
    for name, value in SERVICE["environment"].items():
        monkeypatch.setenv(name, re.sub(r"\$\{\w+:(?:-(.*)|\?.*)\}", r"\1", value))
    store = "postgresql://rlboard@postgres/rlboard"
    expected = Settings(RLBOARD_STORE=store, RLBOARD_PATHS="/logs")
    assert load_settings(tmp_path / ".env").model_dump() == expected.model_dump()


@pytest.mark.parametrize("recipe", ["deploy/Dockerfile", "docs/deployment.md"])
def test_a_deployment_installs_every_optional_reader_at_a_pinned_version(recipe):
    words = shlex.split(re.search(r"pip install .*", (ROOT / recipe).read_text())[0])
    pins = words[words.index("-c") + 1]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for extra in extras.keys() - {"test", "lint"}:
        for needed in map(Requirement, extras[extra]):
            assert needed.name in words
            assert f"\n{needed.name}==" in (ROOT / pins).read_text()
    assert f"!{pins}" in (ROOT / ".dockerignore").read_text().split()
