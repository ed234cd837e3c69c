"""The record of what programs may rely on, and how a surface may differ from it.

A surface maps each entry (a function, command, route or JSON object) to its facts:

    name          a key, attribute, flag or parameter that can be given by name
    name=default  the same, with the value that it has when left out
    #2 name       the second positional parameter
    name takes x  one of the values that it accepts
    needs name    it cannot be left out
"""

from pathlib import Path

import yaml

PINS = Path(__file__).with_name("surface.yaml")
RECORD = "python -m tests.promises.record"
_HEAD = f"# What programs may rely on; pins.py has the notation. Add to it with\n# {RECORD}\n"
_NEEDS = "needs "


def load(path=PINS):
    return {entry: set(facts) for entry, facts in yaml.safe_load(path.read_text("utf-8")).items()}


def breaks(pinned, now):
    """Each way in which a program written against `pinned` would fail on `now`."""
    found = [f"{entry} was removed or renamed." for entry in pinned if entry not in now]
    for entry in (entry for entry in pinned if entry in now):
        lost = pinned[entry] - now[entry] - _names(now[entry])
        found += [f"{entry}: {_loss(fact, now[entry])}" for fact in sorted(lost - _needs(lost))]
        demanded = sorted(_needs(now[entry]) - pinned[entry])
        found += [f"{entry}: {fact.removeprefix(_NEEDS)} is newly required." for fact in demanded]
    return found


def additions(pinned, now):
    return [
        f"{entry}: {', '.join(sorted(facts - pinned.get(entry, set())))}"
        for entry, facts in now.items()
        if entry not in pinned or facts - pinned[entry]
    ]


def record(now, path=PINS):
    """Add what is new. Nothing is written while a promise is broken."""
    pinned = load(path) if path.exists() else {}
    if broken := breaks(pinned, now):
        raise SystemExit("\n".join(["Nothing was recorded, since programs would break:", *broken]))
    # What has become optional may not be required again, so only today's needs are kept.
    kept = {entry: facts - _needs(facts) for entry, facts in pinned.items()}
    merged = {entry: sorted(facts | kept.get(entry, set())) for entry, facts in now.items()}
    text = yaml.safe_dump(merged, default_flow_style=None, width=96, allow_unicode=True)
    path.write_text(_HEAD + text, "utf-8")
    return additions(pinned, now)


def _needs(facts):
    return {fact for fact in facts if fact.startswith(_NEEDS)}


def _names(facts):
    return {fact.partition("=")[0] for fact in facts}


def _loss(fact, now):
    name, _, default = fact.partition("=")
    if fact.startswith("#"):
        return f"the positional parameter {fact} was moved, renamed or removed."
    if default and name in _names(now):
        return f"{name} no longer defaults to {default}."
    if " takes " in fact:
        return f"{fact.replace(' takes ', ' no longer takes ')}."
    return f"{name} was removed or renamed."
