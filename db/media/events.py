"""The images and videos in a TensorBoard event file."""

from collections import Counter
from pathlib import Path

import numpy as np

from db.decoding.event_records import Frames, Spans, fields, frames, has_header, varints
from db.log_files import media_ending
from db.media.content import MediaPlace, kind_of
from db.media.scanning import scan
from rl_core.curves.media import Media

_MARKS = (b"\x89PNG", b"GIF8", b"JFIF", b"Exif", b"video")
_HEADER = 12


def event_media(path: Path) -> list[MediaPlace]:
    return scan(path, _parse, _MARKS)


def _parse(path: Path, raw: bytes, offset: int) -> tuple[list[MediaPlace], int]:
    found = frames(raw, 0, len(raw))
    places = _places(path, raw, offset, found.records, is_damaged=False)
    places += _places(path, raw, offset, _damaged(raw, found), is_damaged=True)
    return places, found.end


def _damaged(raw: bytes, found: Frames) -> Spans:
    """The records that failed their checksum.

    Most damage is to the picture itself, which leaves its tag and step to be read.
    """
    firsts = [at for _, at in found.damaged if has_header(raw, at)]
    starts = np.array(firsts, np.int64) + _HEADER
    sizes = np.array([int.from_bytes(raw[at : at + 8], "little") for at in firsts], np.int64)
    return Spans(np.arange(len(firsts)), starts, starts + sizes)


def _places(
    path: Path, raw: bytes, offset: int, events: Spans, is_damaged: bool
) -> list[MediaPlace]:
    """The pictures in some events.

    PyTorch writes an `Image`. TensorFlow 2 writes strings: a width, a height and pictures.
    """
    data = np.frombuffer(raw, np.uint8)
    (steps, summaries), _ = fields(data, events, 2, 5)
    (values,), _ = fields(data, summaries, 1)
    (tags, images, tensors), _ = fields(data, values, 1, 4, 8)
    step = np.zeros(len(events), np.int64)
    step[steps.owner] = varints(data, steps.start)[0]
    tag_start, tag_end = np.zeros((2, len(values)), np.int64)
    tag_start[tags.owner], tag_end[tags.owner] = tags.start, tags.end
    # Without MoviePy, PyTorch's `add_video` writes the tag and nothing else.
    is_bare = (tag_end == values.end) & (tag_start - values.start <= 3) & (not is_damaged)

    def place(value: int, number: int, ending: str, start: int, end: int) -> MediaPlace:
        name = raw[tag_start[value] : tag_end[value]].decode("utf-8", "replace")
        if number > 1:
            name += f" ({number})"
        media = Media(name, kind_of(ending), int(step[summaries.owner[values.owner[value]]]))
        span = (offset + start, end - start)
        return MediaPlace(media, path.parent, path.name, ending, span, is_damaged)

    places = [place(value, 1, ".gif", 0, 0) for value in np.flatnonzero(is_bare).tolist()]
    for holders, number in ((images, 4), (tensors, 8)):
        (pictures,), _ = fields(data, holders, number)
        count: Counter[int] = Counter()
        for value, start, end in zip(
            holders.owner[pictures.owner].tolist(),
            pictures.start.tolist(),
            pictures.end.tolist(),
            strict=True,
        ):
            ending = media_ending(raw[start : min(end, start + 16)])
            if ending is None and holders is tensors:
                continue
            count[value] += 1
            places.append(place(value, count[value], ending or ".png", start, end))
    return places
