"""Where an image or video lies, and its bytes once they have proved to be one."""

import io
from dataclasses import dataclass
from pathlib import Path

from db.decoding.disk import read_bytes
from db.errors import InputError
from db.log_files import VIDEO_ENDINGS, media_ending
from rl_core.curves.media import Media, MediaKind

LARGEST = 64 << 20


@dataclass(frozen=True)
class MediaPlace:
    media: Media
    #: The file is `relative` to a `folder` of the run's, and may not lead out of it.
    folder: Path
    relative: str
    ending: str
    #: The first byte and the size of one that is a part of an event file.
    span: tuple[int, int] | None = None
    is_damaged: bool = False

    @property
    def path(self) -> Path:
        return self.folder / self.relative


def kind_of(ending: str) -> MediaKind:
    """Whether a file is an image or a video. A GIF is how event files hold a video."""
    return "video" if ending in VIDEO_ENDINGS else "image"


def read_media(place: MediaPlace) -> bytes:
    """The bytes of an image or video.

    Raises `InputError`, which names no folder, if it is gone, damaged or not the run's own.
    """
    path, name = place.path, Path(place.relative).name
    try:
        is_own = place.span is not None or _is_inside(place)
        is_there = is_own and path.is_file()
        start, size = place.span or (0, path.stat().st_size if is_there else 0)
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"{name} cannot be opened.") from None
    if not is_own:
        raise InputError(f"{name} is a link, or lies outside the run's folder, so it is not shown.")
    if not is_there:
        raise InputError(f"{name} is gone.")
    if place.span and not size:
        why = " PyTorch does that when MoviePy is missing or does not fit its version."
        raise InputError(f"It was logged with no content.{why if place.ending == '.gif' else ''}")
    if size > LARGEST:
        raise InputError(f"{name} is not shown, as it is larger than {LARGEST >> 20} MiB.")
    try:
        data = read_bytes(path, start, size)
    except InputError as error:
        raise InputError(str(error).replace(str(path), name)) from None
    if place.is_damaged or len(data) < size or not _is_whole(data):
        what = f"The {place.media.kind} at byte {start:,} of {name}" if place.span else name
        raise InputError(f"{what} is damaged, or is still being written.")
    return data


def _is_inside(place: MediaPlace) -> bool:
    """Any link or `..` on the way makes the two differ."""
    if Path(place.relative).is_absolute():
        return False
    return place.path.resolve() == place.folder.resolve() / place.relative


def _is_whole(data: bytes) -> bool:
    ending = media_ending(data)
    if ending == ".mp4":
        return _has_every_box(data)
    if ending in (None, ".webm"):
        return ending is not None
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            image.seek(getattr(image, "n_frames", 1) - 1)
            image.load()
    except Exception:  # Pillow's errors share no base.
        return False
    return True


def _has_every_box(data: bytes) -> bool:
    """Whether an MP4 is whole.

    An MP4 is a row of boxes. Its index, `moov`, is written last, so a killed job leaves none.
    """
    at, kinds = 0, set()
    while at + 8 <= len(data):
        size = int.from_bytes(data[at : at + 4])
        kinds.add(data[at + 4 : at + 8])
        if size == 1:
            size = int.from_bytes(data[at + 8 : at + 16])
        at = at + size if size >= 8 else len(data)
    return at <= len(data) and b"moov" in kinds
