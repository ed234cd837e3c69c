"""Every example in the docs is run, or is exempt for a reason."""

import shutil
import socket

import pytest

from tests.docs import manual
from tests.docs.example_files import write_example_files
from tests.docs.exemptions import BLOCKS, COMMANDS, is_exempt
from tests.docs.reader import Reader
from tests.serving import serving

TOKENS = {"RLBOARD_TOKEN": "for-everything", "RLBOARD_WRITE_TOKEN": "for-jobs"}
EXAMPLES = {page: manual.examples(manual.read(page)) for page in manual.PAGES}
#: What a page takes for granted.
BEFORE = {
    "docs/deployment.md": ["import runs --project old-sweep", "import runs --project team"],
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_example_files(folder)
    return folder


@pytest.fixture(scope="module")
def server(files, tmp_path_factory):
    paths = (files / name for name in ("runs", "agent.sqlite"))
    with serving(tmp_path_factory.mktemp("server"), *paths, **TOKENS) as server:
        yield server


@pytest.fixture
def reader(files, server, cli, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    own = {"API_BASE_URL": server.url, "API_TOKEN": TOKENS["RLBOARD_TOKEN"]}
    for name, value in (TOKENS | own | {"XDG_STATE_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    # The FCCS calls leave their services in a global.
    monkeypatch.setattr("rlboard.sdk.service.current._current.feedback", None)
    monkeypatch.setattr("rlboard.sdk.service.current._current.rl", None)
    return Reader(server.url, cli, capsys, monkeypatch)


@pytest.mark.parametrize("page", [page for page, found in EXAMPLES.items() if found])
def test_a_pages_examples_run_and_print_what_it_shows(page, reader, cli):
    for command in BEFORE.get(page, ()):
        assert cli(*command.split()).code == 0
    for example in EXAMPLES[page]:
        if not is_exempt(page, example):
            try:
                reader.follow(example)
            except Exception as error:
                error.add_note(f"In the example at {page}, line {example.line}.")
                raise
        elif example.language == "python":
            compile(example.code, page, "exec")


def test_each_exemption_is_for_an_example_that_exists():
    for page, words in BLOCKS:
        assert sum(words in example.code for example in EXAMPLES[page]) == 1, words
    scripts = (e.code for found in EXAMPLES.values() for e in found if e.language == "bash")
    commands = [command for script in scripts for command in manual.commands(script)]
    assert [s for s in COMMANDS if not any(c.startswith(s) for c in commands)] == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```bash\nrlboard curve runs/ --no-such-flag\n```", "gave 2"),
        ("```bash\nrlboard curve runs/  # exits 1\n```", "gave 0"),
        ("```bash\ncurl http://board:8501/api/v1/runs\n```", "401"),
        ("```python\nprint(12)\n```\n\n```text\n1\n```", "The page shows"),
        ("```bash\npip list\n```", "Nothing runs pip"),
        ("```console\nrlboard curve runs/\n```", "Nothing runs console"),
        ("```\nrlboard curve runs/\n```", "Mark it bash or python"),
        ("```python\naddress = 'http://elsewhere.invalid'\n```", "not this test's server"),
    ],
)
def test_an_example_that_is_wrong_or_cannot_be_run_fails(reader, text, complaint):
    (example,) = manual.examples(text)
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(example)


def test_a_python_example_cannot_connect_to_another_port(reader):
    with socket.create_server(("127.0.0.1", 0)) as other:
        code = f"import socket; socket.create_connection({other.getsockname()})"
        with pytest.raises(AssertionError, match="not this test's server"):
            reader.follow(manual.Example(1, "python", code))
