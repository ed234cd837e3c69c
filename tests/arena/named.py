"""Battles from lists of names, for tests."""

import numpy as np
import pandas as pd

from arena.battles.log import Battles


def from_names(a, b, outcome, weight=None, columns=None, roles=None):
    sides = pd.concat([pd.Series(a, dtype="str"), pd.Series(b, dtype="str")])
    codes, models = pd.factorize(sides, sort=True)
    rows = len(codes) // 2
    return Battles(
        tuple(models),
        codes[:rows],
        codes[rows:],
        np.asarray(outcome, dtype=float),
        np.ones(rows) if weight is None else np.asarray(weight, dtype=float),
        pd.DataFrame(index=range(rows)) if columns is None else columns.reset_index(drop=True),
        dict(roles or {}),
    )
