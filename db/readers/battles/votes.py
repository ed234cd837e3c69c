"""The votes that were cast on the voting page. They are in the store, and in no file."""

from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa

from arena.people.ballots import Ballot
from arena.people.panel import FROM_PAGE
from db.decoding.corrections import Corrections
from db.readers.battles.tables import BattleLog, read_battle_table
from db.readers.dataset import Dataset, Format


def vote_record(ballot: Ballot, rater: str, winner: str) -> dict[str, str]:
    """The sides are those that the rater saw."""
    prompt = ballot.prompt
    return {
        "left": ballot.left,
        "right": ballot.right,
        "winner": winner,
        "rater": rater,
        "question_id": prompt.id,
        "turn": prompt.turn,
        "category": prompt.category,
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "prompt": prompt.text,
        "left_answer": prompt.answers[ballot.left],
        "right_answer": prompt.answers[ballot.right],
    }


def read(dataset: Dataset) -> BattleLog:
    (table,) = dataset.tables
    judges = [rater + FROM_PAGE for rater in table.text("rater").to_pylist()]
    filled = [name for name in table.columns if any(table.codes(name)[1])]
    kept = table.select({name: name for name in filled if name != "rater"})
    kept = replace(kept, cells=kept.cells.append_column("judge", pa.array(judges, pa.string())))
    # A model may be called left, and a name would win over the word.
    sides = {WINNERS["left"]: "a", WINNERS["right"]: "b"}
    used = tuple((word, sides[word]) for word in table.codes("winner")[1] if word in sides)
    fixed = Corrections(means=used).with_columns(
        a="left", b="right", winner="winner", item="question_id"
    )
    log = read_battle_table(replace(dataset, tables=(kept.corrected(fixed),)))
    return replace(log, is_blind_sheet=True)


#: What is stored under `winner`, by what a rater can choose.
WINNERS = {"left": "left side", "right": "right side", "tie": "tie", "both bad": "both bad"}
VOTES = Format("votes", "battles", lambda _: False, read)
