"""What every suite shares: no network, a folder of its own, the command and the docs' snippets."""

import io
import json
import os
import re
import socket
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HOME = tempfile.TemporaryDirectory(prefix="rlboard-interop-", ignore_cleanup_errors=True)

TRACING = ("OTEL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LOGFIRE_")

# The tools read these when they are imported.
for name in list(os.environ):
    if name.startswith(
        ("RLBOARD_", "API_", "WANDB_", "MLFLOW_", "TRACKIO_", "DATABASE_URL", *TRACING)
    ):
        del os.environ[name]
os.environ |= {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "LANGSMITH_TRACING": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "OMP_NUM_THREADS": "1",
    "RLBOARD_STORE": f"sqlite:///{HOME.name}/store.db",
    **{
        name: f"{HOME.name}/{name.lower()}"
        for name in ("HF_HOME", "TRACKIO_DIR", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    },
    "WANDB_CONFIG_DIR": f"{HOME.name}/wandb",
}

REFUSED = []


def _stay_on_this_machine(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and arguments[0].family in (socket.AF_INET, socket.AF_INET6):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1", socket.gethostname()):
        REFUSED.append(host)
        raise OSError(f"These tests are offline, so {host} is refused.")


sys.addaudithook(_stay_on_this_machine)


@pytest.fixture(autouse=True)
def offline_in_an_empty_folder(tmp_path, monkeypatch):
    """A tool may swallow the refusal, so it is also counted."""
    monkeypatch.chdir(tmp_path)
    yield
    hosts = REFUSED.copy()
    REFUSED.clear()
    assert hosts == []


@pytest.fixture(scope="session")
def rlboard():
    """rlboard("curve", path) is what the command prints with --json."""
    from rlboard.cli.main import main

    def run(*arguments):
        with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
            main([*map(str, arguments), "--json"])
        assert output.getvalue(), "the command gave no answer"
        return json.loads(output.getvalue())

    return run


@pytest.fixture(scope="session")
def snippet():
    """snippet(page, words, **names) runs the page's one Python block that holds those words."""

    def run(page, words, **names):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
        (code,) = (block for block in blocks if words in block)
        exec(compile(code, page, "exec"), names)

    return run
