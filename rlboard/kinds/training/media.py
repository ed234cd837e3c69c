"""A run's images and videos. The store keeps none of them: its files are looked at when asked."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.decoding.events import has_event_name
from db.errors import InputError, NotFound
from db.log_files import MEDIA_TYPES
from db.media.content import MediaPlace, read_media
from db.media.events import event_media
from db.media.folders import logged_media, recordings
from db.media.trackers import trackio_media, wandb_media
from db.readers.runs.joining import RUN_FOLDER
from db.readers.runs.trackers import TRACKIO_DATABASE
from db.readers.runs.trackio_inbox import TRACKIO_INBOX
from db.readers.runs.wandb import TRAINER_STEP
from rl_core.curves.media import Media
from rl_core.curves.run import Run
from rlboard.engine.project import Entry, Project, Question, digest
from rlboard.kinds.training.logs import facts_of, find_run, is_about

TRACKIO = (TRACKIO_DATABASE.name, TRACKIO_INBOX.name)


@dataclass(frozen=True, kw_only=True)
class Clip(Media):
    """An image or video as a page knows it. Its `id` is all that a page can ask for."""

    id: str
    mime: str
    #: Changes when its file does.
    version: str
    is_empty: bool


def media_of(project: Project, entry: Entry, runs: Sequence[Run], run: Run) -> tuple[Media, ...]:
    """`runs` are all those of the `entry`."""
    return tuple(place.media for place in _in_order(_places(project, entry, runs, run)))


def files_of(project: Project, entry: Entry, runs: Sequence[Run], run: Run) -> list[Path]:
    """None for a run that was posted or uploaded, or that is one of several in a table."""
    files = [path for path in project.paths(entry) if path.is_absolute()]
    if len(runs) == 1 or entry.format in TRACKIO:
        return files
    if entry.format != RUN_FOLDER.name:
        return []
    if run.name != runs[0].name:
        return [path for path in files if run.log in (str(path), str(path.parent))]
    apart = {other.log for other in runs[1:]}
    return [path for path in files if apart.isdisjoint((str(path), str(path.parent)))]


def _places(project: Project, entry: Entry, runs: Sequence[Run], run: Run) -> list[MediaPlace]:
    files = files_of(project, entry, runs, run)
    places: list[MediaPlace] = []
    if entry.format in TRACKIO and files:
        with suppress(InputError):  # The list of runs says what is wrong with the file.
            home = Path(entry.home)
            by_run = project.remember("media", [entry], lambda: trackio_media(home, files))
            places = _by_own_counter(project, entry, run, by_run.get(run.part, []))
        return places
    in_events: list[MediaPlace] = []
    for file in files:
        with suppress(InputError, OSError):
            if file.suffix == ".wandb":
                places += _by_own_counter(project, entry, run, wandb_media(file), file)
            elif has_event_name(file.name):
                in_events += event_media(file)
            else:
                places += logged_media(file)
    places += _after_resumes(in_events)
    if files:
        places += recordings(files, any(has_event_name(file.name) for file in files))
    return places


def _after_resumes(places: Sequence[MediaPlace]) -> list[MediaPlace]:
    """As with a metric, a name that steps back replaces what it had from that step on."""
    by_name: dict[str, list[MediaPlace]] = {}
    for place in places:
        own = by_name.setdefault(place.media.name, [])
        while own and (own[-1].media.step or 0) >= (place.media.step or 0):
            own.pop()
        own.append(place)
    return [place for own in by_name.values() for place in own]


def _by_own_counter(
    project: Project, entry: Entry, run: Run, places: list[MediaPlace], file: Path | None = None
) -> list[MediaPlace]:
    """A tracker counts the calls of `log`, and the job may count its steps in a metric."""

    def counter() -> tuple[np.ndarray, np.ndarray]:
        tables = [table for table in project.dataset(entry).tables if file in (None, table.path)]
        for name in (run.x_name, TRAINER_STEP):
            parts = [_logged(table.cells, name, run.part) for table in tables]
            steps, values = np.concatenate([np.empty((2, 0)), *parts], axis=1)
            if len(steps):
                break
        order = np.argsort(steps, kind="stable")
        return steps[order], values[order]

    if not places:
        return places
    steps, values = project.remember(("counter", run.name, file), [entry], counter)
    if not len(steps):
        return places
    moved = []
    for place in places:
        last = np.searchsorted(steps, place.media.step or 0, side="right") - 1
        is_known = place.media.step is not None and last >= 0 and np.isfinite(values[last])
        step = float(values[last]) if is_known else None
        moved.append(replace(place, media=replace(place.media, step=step)))
    return moved


def _logged(cells: pa.Table, name: str, part: str) -> np.ndarray:
    """The tracker's steps and a metric's values at them, as two rows."""
    if "tag" in cells.column_names:
        is_wanted = pc.and_(pc.equal(cells["tag"], name), cells["value"].is_valid())
        if "run" in cells.column_names:
            is_wanted = pc.and_(is_wanted, pc.equal(cells["run"], part))
        columns = ["step", "value"]
    elif f"metrics/{name}" in cells.column_names and "step" in cells.column_names:  # An inbox.
        is_own = pc.equal(pc.coalesce(cells["run_id"], cells["run"]), part)
        is_wanted = pc.and_(is_own, cells[f"metrics/{name}"].is_valid())
        columns = ["step", f"metrics/{name}"]
    else:
        return np.empty((2, 0))
    rows = cells.filter(is_wanted)
    return np.array([rows[column].to_pylist() for column in columns], float)


def _in_order(places: Sequence[MediaPlace]) -> list[MediaPlace]:
    """The later of two at one step counts."""
    distinct = {place.media: place for place in places}
    order = sorted(distinct, key=lambda media: (media.name, media.step or 0, media.episode or 0))
    return [distinct[media] for media in order]


def _known(project: Project, name: str) -> dict[str, MediaPlace]:
    """By id. A file that was seen stays, so that the page can say that it is gone."""
    entry, run = find_run(project, name)
    seen: dict[Media, MediaPlace] = project.carry(("media", name), entry, lambda last: last or {})
    now = _places(project, entry, facts_of(project, entry), run)
    files = {place.path for place in now}
    gone = [place for place in list(seen.values()) if place.path not in files]
    seen.update((place.media, place) for place in now)
    return {digest(place.path, place.span, place.media): place for place in _in_order(gone + now)}


def _version(place: MediaPlace) -> str:
    try:
        return "" if place.span and place.path.exists() else str(place.path.lstat().st_mtime_ns)
    except (OSError, ValueError):
        return "gone"


def stored_media(project: Project, name: str) -> tuple[Media, ...]:
    entry, run = find_run(project, name)
    return media_of(project, entry, facts_of(project, entry), run)


@dataclass(frozen=True)
class RunClips(Question[tuple[Clip, ...]]):
    """It is not kept, because a recording can arrive while the log stays as it is."""

    kind, kept = "runs", False

    run: str

    def reads(self, entry: Entry) -> bool:
        return is_about(self.run, entry)

    def answer(self, data: Project) -> tuple[Clip, ...]:
        clips = []
        for id, place in _known(data, self.run).items():
            clip = Clip(
                **vars(place.media),
                id=id,
                mime=MEDIA_TYPES[place.ending],
                version=_version(place),
                is_empty=place.span is not None and not place.span[1],
            )
            clips.append(clip)
        return tuple(clips)


@dataclass(frozen=True)
class ClipContent(Question[str]):
    """The bytes of one of a run's clips, in Base64."""

    kind, kept = "runs", False

    run: str
    clip: str

    def answer(self, data: Project) -> str:
        place = _known(data, self.run).get(self.clip)
        if place is None:
            raise NotFound(f"It is no longer among the files of {self.run}.")
        return base64.b64encode(read_media(place)).decode()
