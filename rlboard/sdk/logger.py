"""Log any metrics from a training loop. Standard library only."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from db.errors import InputError
from db.log_files import MEDIA_FOLDER, SAMPLES_ENDING, appending, builtin, media_ending
from db.masking import masked_values
from rlboard.sdk.media import image_bytes, video_bytes

# What a training loop logs, as JSON. Standard library only.

log = logging.getLogger("rlboard")

_LONGEST_LIST = 100
#: A config may refer to itself.
_DEEPEST = 8


def point(step: Any, metrics: dict[str, Any]) -> dict[str, Any]:
    """The record for a call of `log(step, **metrics)`."""
    if step is None:
        step = metrics.pop("step", None)
    elif "step" in metrics:
        metrics["step_"] = metrics.pop("step")
    return {"step": step, "timestamp": round(time.time(), 3), **metrics}


def rollout(
    step: Any, prompt: Any, completion: Any, reward: Any, parts: dict[str, Any]
) -> dict[str, Any]:
    """The record for a call of `sample`. A list of messages becomes its JSON, however long."""

    def text(said: Any) -> str:
        try:
            return (
                said if isinstance(said, str) else json.dumps(said, ensure_ascii=False, default=str)
            )
        except Exception:  # The value's own methods can raise anything.
            return f"<{type(said).__name__}>"

    return {
        "step": step,
        "prompt": text(prompt),
        "completion": text(completion),
        "reward": reward,
        **parts,
    }


class Encoder:
    """A value that cannot be written as it is becomes text, with one warning naming `place`."""

    def __init__(self, place: object) -> None:
        self._place = place
        self._said: set[str] = set()

    def record(self, record: Mapping[Any, Any]) -> str:
        cells = (f"{json.dumps(str(name))}: {self._cell(name, v)}" for name, v in record.items())
        return f"{{{', '.join(cells)}}}"

    def config(self, config: Any) -> str:
        config = _as_mappings(config)
        settings = config if isinstance(config, Mapping) else getattr(config, "__dict__", None)
        if settings is None:
            settings = {"config": config}
        # As JSON first, since a value that is written as its text can hold a secret too.
        return json.dumps(masked_values(json.loads(self.record(_as_mappings(settings)))))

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


def _as_mappings(value: Any, depth: int = 0) -> Any:
    """Dataclasses and named tuples by their fields. `asdict` would copy a model or a lock."""
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if depth < _DEEPEST and isinstance(value, dict):
        return {name: _as_mappings(item, depth + 1) for name, item in value.items()}
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_as_mappings(item, depth + 1) for item in value]
    return value


_MOST_UNWRITTEN = 64 << 20
#: The endings of text files that are looked for when a folder is opened.
_LOG_ENDINGS = (
    ".jsonl", ".ndjson", ".json", ".txt", ".csv", ".tsv", ".log", ".out", ".err", ".stdout",
    ".stderr",
)  # fmt: skip


class Logger:
    """Appends JSON Lines to `path`, or to `metrics.jsonl` in it if it is a folder.

    A new path with no ending such as `.jsonl`, as in `runs/lr0.1`, becomes a folder.

    `config`, a mapping, dataclass or argparse namespace, is saved as `<name>.config.json` beside
    the log, with secrets masked. Several threads and processes can share one file, and there is
    nothing to close.
    """

    def __init__(self, path: str | os.PathLike[str], config: Any = None) -> None:
        given = Path(path).expanduser().absolute()
        has_log_ending = given.suffix.lower() in _LOG_ENDINGS
        is_file = (has_log_ending or given.exists()) and not given.is_dir()
        is_folder = not is_file or os.fspath(path).endswith(("/", os.sep))
        self.path = given / "metrics.jsonl" if is_folder else given
        #: By process too, so that a forked child does not write its parent's lines again.
        self._unwritten: dict[tuple[int, Path], bytes] = {}
        self._encoder = Encoder(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        _refuse_other_format(self.path)
        if not has_log_ending and given.is_file():
            self._encoder.warn_once(
                "/ending", "opening its folder will not find it. Add .jsonl to its name"
            )
        if config is not None:
            self._save_config(config)

    def log(self, step: Any = None, /, **metrics: Any) -> None:
        """Record metrics at a step. They may be NumPy or tensor scalars, or nested dicts.

        It never raises. A value that cannot be written as it is becomes text, with one warning, and
        while the disk is full up to 64 MB of records wait in memory.
        """
        self._write(self.path, point(step, metrics))

    def sample(self, step: Any, prompt: Any, completion: Any, reward: Any, **parts: Any) -> None:
        """Record one rollout, in `<name>.samples.jsonl` beside the log. It never raises.

        `prompt` and `completion` are text or lists of messages. Other keywords are the parts of
        the reward, as in `correct=1, judge=0.2`.
        """
        path = self.path.with_suffix(f"{SAMPLES_ENDING}.jsonl")
        self._write(path, rollout(step, prompt, completion, reward, parts))

    def image(self, step: Any, name: str, image: Any) -> None:
        """Record a picture, in the folder `<name>.media` beside the log. It never raises.

        `image` is an array or tensor of values up to 1 or 255, a Pillow image, a Matplotlib figure,
        or the path or bytes of a PNG, JPEG or WebP file.
        """
        self._save_media(step, name, lambda: image_bytes(image))

    def video(self, step: Any, name: str, video: Any, fps: float = 30) -> None:
        """As `image`, for the path or bytes of an MP4, WebM or GIF file, or for frames.

        Frames are arrays or Pillow images, and become a GIF with `fps` of them a second.
        """
        self._save_media(step, name, lambda: video_bytes(video, fps))

    def _save_media(self, step: Any, name: str, encode: Callable[[], bytes]) -> None:
        try:
            data = encode()
            ending = media_ending(data)
            if ending is None:
                raise ValueError("it is no PNG, JPEG, WebP, GIF, MP4 or WebM file")
            # No name can lead out of the folder.
            own = quote(str(name) or "media", safe=" ").replace(".", "%2E")
            folder = self.path.with_suffix(MEDIA_FOLDER) / own
            at = "unknown" if step is None else f"{float(step):.15g}"
            folder.mkdir(parents=True, exist_ok=True)
            partial = folder / f".{os.getpid()}.{threading.get_ident()}"
            partial.write_bytes(data)
            partial.replace(folder / f"{at}{ending}")
        except Exception as error:  # The value's own methods can raise anything.
            self._encoder.warn_once(f"/media/{name}", f"{name} is not saved: {error}")

    def _write(self, path: Path, record: dict[str, Any]) -> None:
        """Append a record.

        While the disk is full or away, lines wait in memory and go out with a later one.
        """
        line = f"{self._encoder.record(record)}\n".encode()
        own = os.getpid(), path
        try:
            with appending(path) as file:
                if size := file.seek(0, os.SEEK_END):
                    file.seek(size - 1)
                # A line that a killed job left open must not swallow this one.
                opening = b"\n" if size and file.read(1) != b"\n" else b""
                waiting = self._unwritten.get(own, b"") + line
                written = file.write(opening + waiting) - len(opening)
                self._unwritten[own] = waiting[waiting.rfind(b"\n", 0, max(written, 0)) + 1 :]
        except OSError as error:
            self._encoder.warn_once(
                "/disk", f"it cannot be written, and will be tried again ({error})"
            )
            waiting = self._unwritten.get(own, b"")
            if len(waiting) < _MOST_UNWRITTEN:
                self._unwritten[own] = waiting + line
            else:
                self._encoder.warn_once(
                    "/lost", "too much is waiting to be written, so records are lost"
                )

    def _save_config(self, config: Any) -> None:
        path = self.path.with_suffix(".config.json")
        partial = path.with_name(f".{path.name}.{os.getpid()}.{id(self)}")
        partial.write_text(self._encoder.config(config) + "\n", encoding="utf-8")
        partial.replace(path)


def _refuse_other_format(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(64).lstrip(b"\xef\xbb\xbf \r\n")[:1] not in (b"", b"{"):
                raise InputError(f"{path}: it exists and is not JSON Lines. Log to another file.")
