"""When two spellings name one column."""

import re

from rl_core.spelling import tidied


def column_key(name: str) -> str:
    """`Total Reward`, `total-reward` and ` total_reward ` are all `total_reward`."""
    return re.sub(r"[\s_\-]+", "_", tidied(name).casefold()).strip("_")
