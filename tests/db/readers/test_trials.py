import pandas as pd

from db.decoding.table import from_frame
from db.readers.trials import read_trials


def test_a_setting_called_log_scale_does_not_make_a_table_optunas():
    frame = pd.DataFrame({"trial": [1, 2], "log_scale": ["on", "off"], "accuracy": [0.5, 0.7]})
    assert read_trials(from_frame(frame)).reading.summary.startswith("2 trials, with accuracy")
