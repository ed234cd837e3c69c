"""Media that are files of their own: those of `Logger`, and Gymnasium's recordings."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from db.log_files import MEDIA_FOLDER, MEDIA_TYPES, VIDEO_ENDINGS
from db.media.content import MediaPlace, kind_of
from db.readers.dataset import file_label
from db.readers.jobs import FOR_LOGS, OF_ALGORITHM
from db.readers.runs.assembly import run_label
from rl_core.curves.media import Media

_FOR_VIDEOS = re.compile(r"(.*[_-])?(videos?|recordings?)([_-].*)?", re.IGNORECASE)
#: Gymnasium's names, and Stable-Baselines3's `rl-video-step-0-to-step-200`.
_RECORDING = re.compile(r"(.+?)-(episode|step)-(\d{1,15})(-to-step-\d+)?")
_STEP = re.compile(r"-?\d{1,15}(\.\d+)?(e[-+]\d\d)?")
_OF_LOGS = (".csv", ".tsv", ".jsonl")


def logged_media(log: Path) -> Iterator[MediaPlace]:
    """The media that `Logger` wrote beside a log.

    `Logger` writes `NAME/STEP.png` in a folder that is named after the log.
    """
    folder = log.with_suffix(MEDIA_FOLDER)
    for file in _files(folder, depth=1):
        if file.parent != folder and not file.name.startswith("."):
            step = float(file.stem) if _STEP.fullmatch(file.stem) else None
            if step is not None and step.is_integer():
                step = int(step)
            media = Media(unquote(file.parent.name), kind_of(file.suffix.lower()), step)
            yield _place(media, log.parent, file)


def recordings(files: Sequence[Path], is_of_events: bool) -> Iterator[MediaPlace]:
    """The videos in the folder of a run with these logs, or in `videos/` under the run's name."""
    folder = Path(os.path.commonpath([file.parent for file in files]))
    is_named_log = len(files) == 1 and not is_of_events and not _is_named_by_folder(files[0])
    if is_named_log:
        name, above = file_label(files[0]), [folder, folder.parent]
        is_own = not _has_other_logs(files[0])
    else:
        folder = _job_folder(folder)
        name, above = folder.name, list(folder.parents)[:2]
        is_own = True
    by_name = [(base, base / "videos" / (name + end)) for base in above for end in ("", "-eval")]
    for base, videos in by_name:
        prefix = "" if videos.name == name else "eval/"
        yield from _recorded(base, videos, _files(videos, depth=1), prefix)
    if not is_own:
        return
    loose = [file for file in _files(folder, depth=0) if _RECORDING.fullmatch(file.stem)]
    yield from _recorded(folder, folder, loose)
    for entry in _entries(folder):
        if _FOR_VIDEOS.fullmatch(entry.name):
            found = _files(Path(entry.path), depth=1)
            others = [f for f in found if not any(f.is_relative_to(own) for _, own in by_name)]
            prefix = "" if entry.name.lower() in ("video", "videos") else f"{entry.name}/"
            yield from _recorded(folder, Path(entry.path), others, prefix)


def _is_named_by_folder(log: Path) -> bool:
    return run_label(log) != file_label(log) or file_label(log) == "metrics"


def _has_other_logs(log: Path) -> bool:
    """Whether other logs share its folder. Then nothing says whose the folder's videos are."""
    names = (entry.name for entry in _entries(log.parent))
    others = (name for name in names if not name.startswith(f"{file_label(log)}."))
    return any(name.endswith((*_OF_LOGS, log.suffix)) for name in others)


def _job_folder(folder: Path) -> Path:
    """Out of the folders that a job makes for its only log, as in `tb/PPO_1`."""
    if OF_ALGORITHM.fullmatch(folder.name):
        if sum(bool(OF_ALGORITHM.fullmatch(e.name)) for e in _entries(folder.parent)) > 1:
            return folder
        folder = folder.parent
    return folder.parent if FOR_LOGS.fullmatch(folder.name) else folder


def _recorded(
    base: Path, videos: Path, files: Sequence[Path], prefix: str = ""
) -> Iterator[MediaPlace]:
    for file in files:
        if file.suffix.lower() not in VIDEO_ENDINGS:
            continue
        numbered = _RECORDING.fullmatch(file.stem)
        name = (file.parent / (numbered[1] if numbered else file.stem)).relative_to(videos)
        numbers = {numbered[2]: int(numbered[3])} if numbered else {}
        step, episode = numbers.get("step"), numbers.get("episode")
        yield _place(Media(prefix + name.as_posix(), "video", step, episode), base, file)


def _place(media: Media, base: Path, file: Path) -> MediaPlace:
    return MediaPlace(media, base, file.relative_to(base).as_posix(), file.suffix.lower())


def _files(folder: Path, depth: int) -> list[Path]:
    """The media files down to this depth. No link to a folder is followed."""
    if depth and folder.is_symlink():
        return []
    found: list[Path] = []
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):
            found += _files(Path(entry.path), depth - 1) if depth else ()
        elif entry.name.lower().endswith(tuple(MEDIA_TYPES)) and Path(entry.name).suffix:
            found.append(Path(entry.path))
    return found


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
