"""The reference lists all that is pinned, and tests/promises sees to it that all is pinned."""

import re

import pytest

from tests.docs import manual
from tests.promises import pins
from tests.serving import ROOT

PINNED = pins.load()
CLI, PYTHON, HTTP, RESULTS, SETTINGS = (
    manual.read(f"docs/reference/{name}.md")
    for name in ("cli", "python", "http", "results", "settings")
)


def entries(pattern):
    found = {entry: facts for entry, facts in PINNED.items() if re.fullmatch(pattern, entry)}
    assert found, pattern
    return found


def names(facts):
    return {fact.partition("=")[0] for fact in facts if re.match(r"[\w-]+(=|$)", fact)}


def in_code(text):
    """The words within backticks."""
    spans = re.findall(r"`([^`\n]+)`", text)
    return {word for span in spans for word in re.findall(r"[\w-]+", span)}


def missing(pattern, text):
    words = in_code(text)
    gaps = {entry: names(facts) - words for entry, facts in entries(pattern).items()}
    return {entry: gap for entry, gap in gaps.items() if gap}


def row_of(page, words):
    return next((row for row in page.splitlines() if row.startswith(f"| `{words}` |")), "")


@pytest.mark.parametrize("command", entries(r"rlboard \w+"))
def test_a_commands_section_has_its_flags_or_links_those_it_shares(command):
    sections = manual.sections(CLI)
    own = sections[command.replace(" ", "-")]
    shared = [sections[link[1:]] for link in manual.links(own) if link.startswith("#")]
    assert missing(command, "\n".join([own, *shared])) == {}


def test_the_reference_has_no_flag_that_is_not_there():
    flags = {name for facts in entries(r"rlboard( \w+)?").values() for name in names(facts)}
    assert {word for word in in_code(CLI) if word.startswith("-")} == flags


def test_every_key_that_a_command_prints_is_listed():
    assert missing(r"rlboard \w+ --json.*", RESULTS) == {}


def test_every_public_name_and_all_that_results_have_is_listed():
    gaps = missing(r"python (?!.* columns$).*", PYTHON + RESULTS)
    # The page says in words what Python's own protocols give.
    assert {name for gap in gaps.values() for name in gap if name[0] != "_"} == set()
    assert missing("python rlboard", PYTHON) == {}


@pytest.mark.parametrize("entry", entries(r"python .*\(\)"))
def test_a_signature_has_each_parameter_in_its_place_with_its_default(entry):
    name = re.search(r"(\w+)\(\)$", entry)[1]

    def matches(written):
        parts = [part.strip() for part in written.replace('"', "'").split(",") if part.strip()]
        order = [part.partition("=")[0] for part in parts]
        facts = PINNED[entry]
        defaults = {f.replace("<factory>", "{}") for f in facts if re.match(r"\w+=", f)}
        places = [fact[1:].split() for fact in facts if re.fullmatch(r"#\d+ \w+", fact)]
        in_place = all(order[int(at) - 1 : int(at)] == [each] for at, each in places)
        return in_place and names(facts) <= {*order} and defaults <= {*parts}

    assert any(map(matches, re.findall(rf"[`.]{name}\(([^`]*)\)`", PYTHON)))


@pytest.mark.parametrize("route", entries(r"(GET|POST) (?!/api/v1/ask/)\S+"))
def test_a_route_has_a_row_and_its_parameters_and_keys_are_listed(route):
    assert row_of(HTTP, route)
    assert missing(rf"{re.escape(route)}( body.*)?", HTTP.lower()) == {}
    assert missing(rf"{re.escape(route)}( .*)?", HTTP.lower() + RESULTS + PYTHON) == {}


def test_every_question_has_a_row_with_its_fields():
    for route in entries(r"POST /api/v1/ask/\w+"):
        row = row_of(HTTP, route.rpartition("/")[2])
        assert row, route
        assert names(PINNED.get(f"{route} body", ())) <= in_code(row), route


def test_every_setting_has_a_row_with_its_default_and_no_other_has():
    for fact in PINNED["settings"]:
        name, _, default = fact.partition("=")
        if default.strip("'") not in ("", "None"):
            assert row_of(SETTINGS, name).endswith(f"| `{default.strip(chr(39)).lower()}` |"), name
    own = SETTINGS.partition("## The system's variables")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", own, re.M)) == names(PINNED["settings"])


def test_every_other_variable_that_the_code_reads_is_listed():
    packages = ("rlboard", "db", "pages", "plots")
    code = "".join(f.read_text("utf-8") for p in packages for f in (ROOT / p).rglob("*.py"))
    read = set(re.findall(r'(?:getenv\(|environ(?:ment)?(?:\.get\(|\[))"(\w+)"', code))
    assert "XDG_STATE_HOME" in read
    assert read - in_code(SETTINGS) == set()
