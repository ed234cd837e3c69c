from math import log10

import pandas as pd
import pytest

SIDES = {"model_a": "x", "model_b": "y"}
# Each is two wins for x, a loss and a tie.
LAYOUTS = {
    "arena": {**SIDES, "winner": ["model_a", "model_a", "model_b", "tie (bothbad)"]},
    "counts": {**SIDES, "winner": ["model_a", "model_b", "both_bad"], "count": [2, 1, 1]},
    "kaggle": {
        **SIDES,
        "winner_model_a": [1, 1, 0, 0],
        "winner_model_b": [0, 0, 1, 0],
        "winner_tie": [0, 0, 0, 1],
    },
    "evalica": {"left": "x", "right": "y", "winner": ["left", "left", "right", "tie"]},
    "mt_bench": {
        "model_1": "x",
        "model_2": "y",
        "g1_winner": ["model_1", "model_1", "model_2", "model_1"],
        "g2_winner": ["model_1", "model_1", "model_2", "model_2"],
    },
    "genarena": {**SIDES, "final_winner": ["x", "x", "y", "tie"]},
    "implied": {"winner": list("xxyx"), "loser": list("yyxy"), "tie": [False, False, False, True]},
    "scores": {"home": "x", "away": "y", "for": [2, 10, 0, 1], "against": [1, 9, 3, 1]},
    "sheet": {"Model A": "x", "Model B": "y", "Winner": ["a", "X", "B", "Draw"]},
}
WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "tsv": lambda frame: frame.to_csv(index=False, sep="\t"),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True),
    "json": lambda frame: frame.to_json(orient="records"),
}


@pytest.mark.slow
@pytest.mark.parametrize("syntax", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_in_every_syntax_as_a_file_or_a_folder(cli, tmp_path, layout, syntax):
    frame, write = pd.DataFrame(LAYOUTS[layout]), WRITERS[syntax]
    flags = ["--a", "home", "--b", "away", "--scores", "for:against"] * (layout == "scores")
    (tmp_path / "parts").mkdir()
    for name, rows in {"whole": frame, "parts/1": frame[:1], "parts/2": frame[1:]}.items():
        (tmp_path / f"{name}.{syntax}").write_text(write(rows))
    for path in (f"whole.{syntax}", "parts"):
        x, y = cli("rank", tmp_path / path, *flags, "--ci", "none", "--json").json["models"]
        assert [x[key] for key in ("name", "wins", "losses", "ties")] == ["x", 2, 1, 1]
        assert x["rating"] - y["rating"] == pytest.approx(400 * log10(2.5 / 1.5))
