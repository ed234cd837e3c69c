"""The judge's own words, which genarena keeps in `raw_outputs` and not with the battles."""

from db.readers.dataset import Dataset

_KEY = ("model_a", "model_b", "sample_index")
_CALLS = {"original_call/raw_response": "", "swapped_call/raw_response": "With sides swapped: "}


def judge_texts(dataset: Dataset) -> dict[tuple[str, ...], tuple[str, ...]]:
    """By experiment, the two models and the sample."""
    texts: dict[tuple[str, ...], tuple[str, ...]] = {}
    for table in dataset.tables:
        calls = [column for column in _CALLS if column in table.columns]
        if calls and all(column in table.columns for column in _KEY):
            columns = (table.text(column).to_pylist() for column in (*_KEY, *calls))
            for a, b, sample, *said in zip(*columns, strict=True):
                labelled = (
                    _CALLS[call] + text for call, text in zip(calls, said, strict=True) if text
                )
                texts[table.path.parent.parent.name, a, b, sample] = tuple(labelled)
    return texts
