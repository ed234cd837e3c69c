"""Each kind of table, in each form that people save it in, gives the values that were written."""

import gzip
import re
import unicodedata
from datetime import UTC, datetime

import pandas as pd
import pytest

from db.readers.files import read_paths
from tests.sample_tables import (
    BATTLES,
    CALLS,
    LOG,
    REWARDS,
    as_csv,
    as_json_lines,
    as_parquet,
    as_xlsx,
)

TIMES = ("timestamp", "time", "created_at")


def changed(rows, change, *keys):
    return [{k: change(v) if k in keys else v for k, v in row.items()} for row in rows]


def dated(rows, change):
    return changed(rows, lambda cell: change(datetime.fromisoformat(cell)), *TIMES)


def decimal_commas(rows):
    floats = [key for key, value in rows[0].items() if isinstance(value, float)]
    return changed(rows, lambda number: str(number).replace(".", ","), *floats)


def shouted(rows):
    rows = changed(rows, lambda cell: f" {cell} ".upper().replace("_", " "), "winner", "success")
    return [{f" {k.replace('_', ' ').title()} ": v for k, v in row.items()} for row in rows]


def with_units(rows):
    units = {k: "points" if isinstance(v, float) else "-" for k, v in rows[0].items()}
    return as_csv([units | dict.fromkeys(units.keys() & TIMES, "UTC"), *rows])


def sheet(rows):
    return [["Results, March"], [], [None, *rows[0]], *([None, *r.values()] for r in rows)]


ANY_SYNTAX = {
    "clean": lambda w, rows: w(rows),
    "bom": lambda w, rows: w(rows).encode("utf-8-sig"),
    "utf-16": lambda w, rows: w(rows).encode("utf-16"),
    "windows-1252": lambda w, rows: w(rows).encode("cp1252"),
    "separate accents": lambda w, rows: unicodedata.normalize("NFD", w(rows)),
    "crlf": lambda w, rows: w(rows).replace("\n", "\r\n"),
    "cr": lambda w, rows: w(rows).replace("\n", "\r"),
    "no last line end": lambda w, rows: w(rows).strip(),
    "empty rows": lambda w, rows: w(rows).replace("\n", "\n\n"),
    "empty column": lambda w, rows: w([row | {"": None} for row in rows]),
    "title": lambda w, rows: "# Results, March\n\n" + w(rows),
    "fence": lambda w, rows: f"```text\n{w(rows)}```\n",
    "comments": lambda w, rows: f"// exported\n{w(rows)}// the end\n",
    "case and spaces": lambda w, rows: w(shouted(rows)),
    "decimal commas": lambda w, rows: w(decimal_commas(rows)),
    "percentages": lambda w, rows: w(changed(rows, lambda v: f"{v:.0%}", "accuracy")),
    "durations in ms": lambda w, rows: w(changed(rows, "{} ms".format, "execution_time_ms")),
    "day first": lambda w, rows: w(dated(rows, "{:%d/%m/%Y %H:%M}".format)),
    "month first": lambda w, rows: w(dated(rows, "{:%m/%d/%Y %I:%M %p}".format)),
    "month names": lambda w, rows: w(dated(rows, "{:%d %b %Y, %H:%M}".format)),
    "gzip": lambda w, rows: gzip.compress(w(rows).encode()),
}
WHOLE = {
    "semicolons": lambda rows: as_csv(decimal_commas(rows), ";"),
    "tabs": lambda rows: as_csv(rows, "\t"),
    "plain title": lambda rows: "Results, March\n\n" + as_csv(rows),
    "units": with_units,
    "pandas index": lambda rows: pd.DataFrame(rows).to_csv(),
    "xlsx": lambda rows: as_xlsx(Notes=[["Read me"]], Data=sheet(dated(rows, lambda d: d))),
    "parquet": lambda rows: as_parquet(dated(rows, lambda d: d)),
}
TABLES = {
    "reward csv": (as_csv, REWARDS),
    "json lines log": (as_json_lines, LOG),
    "battle csv": (as_csv, BATTLES),
    "battle json lines": (as_json_lines, BATTLES),
    "tool calls": (as_csv, CALLS),
}


def column(rows, *names):
    return [next(row[name] for name in names if name in row) for row in rows]


def check(folder, rows, content, name="table.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    kind = "battles" if rows is BATTLES else "agent" if rows is CALLS else "runs"
    (dataset,) = read_paths([folder], kind).datasets
    log = dataset.read()
    assert log.skipped == ()
    moments = [datetime.fromisoformat(cell) for cell in column(rows, *TIMES)]
    seconds = [moment.replace(tzinfo=UTC).timestamp() for moment in moments]
    if kind == "battles":
        battles, points = log.battles, {"model_a": 1, "model_b": 0, "tie": 0.5}
        assert [battles.models[i] for i in battles.a] == column(rows, "model_a")
        assert [battles.models[i] for i in battles.b] == column(rows, "model_b")
        assert battles.outcome.tolist() == [points[row["winner"]] for row in rows]
        assert battles.time.tolist() == seconds
    elif kind == "agent":
        for key in ("session_id", "tool_name", "success", "execution_time_ms"):
            assert log.calls[key].tolist() == column(rows, key)
        assert log.calls["created_at"].tolist() == moments
    else:
        (run,) = log.runs
        assert run.metrics[run.reward].x.tolist() == column(rows, "episode", "step")
        assert run.metrics[run.reward].y.tolist() == column(rows, "total_reward", "reward")
        (accuracy,) = (v for k, v in run.metrics.items() if re.search("(?i)accuracy", k))
        assert accuracy.y.tolist() == pytest.approx(column(rows, "accuracy"))
        assert run.wall_time.y.tolist() == seconds


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("form", ANY_SYNTAX)
def test_text_in_any_ordinary_form_gives_the_values_written(tmp_path, table, form):
    write, rows = TABLES[table]
    check(tmp_path, rows, ANY_SYNTAX[form](write, rows))


@pytest.mark.parametrize("table", ["reward csv", "json lines log", "battle csv", "tool calls"])
@pytest.mark.parametrize("form", WHOLE)
def test_a_spreadsheet_or_frame_in_a_folder_gives_the_values_written(tmp_path, table, form):
    rows = TABLES[table][1]
    check(tmp_path, rows, WHOLE[form](rows), f"t.{form if form in ('xlsx', 'parquet') else 'csv'}")


def read(tmp_path, name, text, kind="runs"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_paths([tmp_path / name], kind).datasets[0].read()


def test_a_first_battle_with_a_bad_number_is_not_taken_for_units(tmp_path):
    text = "model_a,model_b,winner,length\nx,y,model_b,unknown\n" + "p,q,tie,4\n" * 5
    assert len(read(tmp_path, "b.csv", text, "battles").battles) == 6


def test_a_last_step_that_was_cut_short_is_skipped_and_reported(tmp_path):
    log = read(tmp_path, "r.csv", "reward,step\n1,1000\n2,1100\n99,12")
    assert log.runs[0].metrics["reward"].y.tolist() == [1, 2]
    assert "line 4: step is '12' with no line end" in str(log.skipped[0])


def test_a_row_of_totals_is_no_session(tmp_path):
    log = read(tmp_path, "c.csv", as_csv(CALLS) + "Total,,,,999\n", "agent")
    assert (len(log.episodes), log.skipped[0].line) == (10, 42)


def test_an_exported_loss_that_falls_is_improving(tmp_path, cli):
    path = tmp_path / "run-a-tag-train_loss.csv"
    rows = "".join(f"{1.7e9 + i},{i},{5 - i / 50 + i % 3 / 20}\n" for i in range(200))
    path.write_text("Wall time,Step,Value\n" + rows)
    (run,) = cli("curve", path, "--json").json["runs"]
    assert (run["metric"], run["verdict"]) == ("train_loss", "improving")
