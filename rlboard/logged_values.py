"""What a training loop logs, as JSON. Standard library only."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from db.log_files import builtin

log = logging.getLogger("rlboard")

_LONGEST_LIST = 100


def point(step: Any, metrics: dict[str, Any]) -> dict[str, Any]:
    """The record for a call of `log(step, **metrics)`."""
    if step is None:
        step = metrics.pop("step", None)
    elif "step" in metrics:
        metrics["step_"] = metrics.pop("step")
    return {"step": step, "timestamp": round(time.time(), 3), **metrics}


class Encoder:
    """A value that cannot be written as it is becomes text, with one warning naming `place`."""

    def __init__(self, place: object) -> None:
        self._place = place
        self._said: set[str] = set()

    def record(self, record: Mapping[Any, Any]) -> str:
        cells = (f"{json.dumps(str(name))}: {self._cell(name, v)}" for name, v in record.items())
        return f"{{{', '.join(cells)}}}"

    def config(self, config: Any) -> str:
        if is_dataclass(config) and not isinstance(config, type):
            config = asdict(config)
        settings = config if isinstance(config, Mapping) else getattr(config, "__dict__", None)
        return self.record(settings or {"config": config})

    def warn_once(self, about: str, message: str) -> None:
        if about not in self._said:
            self._said.add(about)
            log.warning("%s: %s.", self._place, message)

    def _cell(self, name: str, value: Any) -> str:
        try:
            plain = builtin(value)
            if isinstance(plain, list) and len(plain) > _LONGEST_LIST:
                raise ValueError(f"it holds {len(plain):,} values; log their mean")
            return json.dumps(plain, default=str)
        except Exception as error:  # The value's own methods can raise anything.
            self.warn_once(name, f"{name} is logged as text, not as its value: {error}")
            return json.dumps(f"<{type(value).__name__}>")
