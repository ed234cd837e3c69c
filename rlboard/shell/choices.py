"""A viewer's choices, which the URL holds, so that a link, a reload and Back show the same thing.

Streamlit's own `bind="query-params"` leaves a default out of the URL, replaces a value that is not
on offer with the first one, and drops the keys that the previous page used.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from math import ceil, isfinite
from typing import Any
from uuid import uuid4

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from db.readers.dataset import Kind
from rlboard.engine.workspace import DEMO_PROJECT
from rlboard.kinds.base import Named, find_by_name, id_key
from rlboard.kinds.project.inventory import SourceNames
from rlboard.render.text import plain
from rlboard.shell.viewer import ask, is_loading, viewer

#: The sidebar's choices, which hold from page to page.
SIDEBAR_KEYS = ("source", "url", "project", "refresh")
#: The pages that show an agent, and keep it from one to the other.
AGENT_PAGES = ("Agent", "Policy")
#: The key in the session of the project that was last shown from each source.
LAST_PROJECTS = "last projects"
#: The choices that say whose data is shown. A change of one ends those after it.
_PLACE = SIDEBAR_KEYS[:3]


@dataclass
class _Choices:
    """The URL is read on arrival only: a refresh can carry one from before the latest click."""

    page: str = ""
    values: dict[str, list[str]] = field(default_factory=dict)
    #: The keys whose value the page picked, because the viewer had not.
    filled: set[str] = field(default_factory=set)
    #: The key that the viewer has just changed, and the keys that this run has used so far.
    changed: str | None = None
    used: set[str] = field(default_factory=set)
    #: By key, how a name in the link was understood.
    notes: dict[str, str] = field(default_factory=dict)
    #: How many links within the page this run has drawn.
    links: int = 0
    #: The value that each widget is known to have.
    shown: dict[str, object] = field(default_factory=dict)
    #: Whether a `menu` is being drawn, and the Streamlit key of each widget replaced in one.
    in_menu: bool = False
    replaced: dict[str, str] = field(default_factory=dict)


class Gone(Exception):
    """A choice is not on offer. The page ends, because anything else would be taken for it."""

    def __init__(self, key: str, label: str, missing: Sequence[str], why: str) -> None:
        super().__init__(key)
        self._key, self._label, self._missing, self._why = key, label, missing, why

    def show(self) -> None:
        what = f"{self._label}: {_quoted(self._missing)}"
        if is_loading():
            st.info(f"{what} has not been found yet. The project is still being read.")
            return
        st.warning(f"{what} {self._why}. Nothing is shown in its place.")
        st.button("Drop this choice", on_click=self._drop)

    def _drop(self) -> None:
        values = _choices().values
        names, ids = values.get(self._key, []), values.get(id_key(self._key), [])
        keep = [index for index, name in enumerate(names) if name not in self._missing]
        choose(self._key, *(names[index] for index in keep))
        if keep and len(ids) == len(names):
            values[id_key(self._key)] = [ids[index] for index in keep]


def pick(
    label: str,
    options: Sequence[str],
    key: str,
    default: str | None = None,
    kind: Kind | None = None,
    hidden: bool = False,
    opening: str | None = None,
    **more: Any,
) -> str:
    """One of `options`, kept in the URL under `key`. `more` goes to `st.selectbox`.

    `default` is for an option that always means the same, such as "Automatic", and is left out of
    the URL. Without one, `opening` or else the first option is picked and written. `kind` says that
    the options are runs, arenas or the like, whose renames are followed. `hidden` draws no widget.
    """

    def draw(found: list[str], **widget: Any) -> None:
        first = found[0] if found else None
        widget |= _set_widget(key, first, index=options.index(found[0]) if found else None)
        if not (hidden and found):
            st.selectbox(label, options, **widget, **more)

    start = options[:1] if default is None else [default]
    if opening is not None and opening in options:
        start = [opening]
    return _select(label, options, key, start, draw, kind, write=default is None)[0]


def pick_or(nothing: str, label: str, options: Iterable[str], key: str, **more: Any) -> str | None:
    """As `pick`, with a first option such as "Any", which is the default and gives None."""
    picked = pick(label, [nothing, *options], key, nothing, **more)
    return None if picked == nothing else picked


def pick_page() -> int:
    return int(st.number_input("Page", 1, width=130, **in_url("page", 1, within=(1, 10**9))))


def pick_optional(label: str, options: Sequence[str], key: str, **more: Any) -> str | None:
    def draw(found: list[str], **widget: Any) -> None:
        widget |= _set_widget(key, found[0] if found else None)
        st.selectbox(label, options, None, **widget, **more)

    return next(iter(_select(label, options, key, (), draw)), None)


def page_of(items: Sequence[str], size: int) -> Sequence[str]:
    """The items on the chosen page. With one page, there is no choice to see."""
    pages = [str(number + 1) for number in range(max(1, ceil(len(items) / size)))]
    page = int(pick("Page", pages, "page", "1", hidden=len(pages) < 2, width=100))
    return items[size * (page - 1) : size * page]


def pick_many(
    label: str,
    options: Sequence[str],
    key: str,
    kind: Kind | None = None,
    hidden: bool = False,
    **more: Any,
) -> tuple[str, ...]:
    def draw(found: list[str], **widget: Any) -> None:
        widget |= _set_widget(key, found, default=found)
        if not hidden:
            st.multiselect(label, options, **widget, **more)

    return tuple(_select(label, options, key, (), draw, kind, many=True))


def tabs(
    names: Sequence[str],
    key: str = "tab",
    label: str = "View",
    renamed: Mapping[str, str] | None = None,
    opening: str | None = None,
    **more: Any,
) -> str:
    """The chosen tab, kept in the URL. Unlike with `st.tabs`, the others are not computed.

    `opening` is the tab to begin on, where that depends on the data. It is written to the URL.
    """

    def draw(found: list[str], **widget: Any) -> None:
        widget |= _set_widget(key, found[0] if found else None)
        options: dict[str, Any] = {"label_visibility": "collapsed", **widget, **more}
        st.segmented_control(label, names, required=True, **options)

    old = chosen(key) or ""
    if renamed and old in renamed:
        _choices().values[key] = [renamed[old]]
    return _select(label, names, key, [opening or names[0]], draw, write=bool(opening))[0]


def in_url(
    key: str,
    default: Any,
    kind: type | None = None,
    within: tuple[Any, Any] | None = None,
    write: bool = False,
    take: Callable[[Any], None] | None = None,
) -> dict[str, Any]:
    """The arguments that keep any other widget in the URL: `st.toggle("Log", **in_url(...))`.

    `kind` is the type of the value, where `default` is None. `write` puts the default in the URL.
    `take` is given each new value in place of the URL, to check it and then `choose` it.
    """
    state, value = _choices(), default

    def keep(new: Any) -> None:
        choose(key, *([] if new is None or (new == default and not write) else [_text(new)]))

    changed = _listen(key, take or keep)
    state.used.add(key)
    if write and key not in state.values:
        state.values[key] = [_text(default)]
        state.filled.add(key)
    if text := chosen(key):
        value = _parsed(text, kind or type(default), within)
        if value is None:
            _give_up(key, key, [text], "is not a value that fits here")
            del state.values[key]
            value = default
    return {**_set_widget(key, value, value=value), "on_change": changed}


@contextmanager
def menu(label: str, icon: str) -> Iterator[None]:
    """A popover for `pick`, `pick_many` and `in_url`, whose choices hold while it is closed."""
    state = _choices()
    with st.popover(label, icon=f":material/{icon}:"):
        state.in_menu = True
        try:
            yield
        finally:
            state.in_menu = False


def chosen(key: str) -> str | None:
    return next(iter(_choices().values.get(key, ())), None)


def choose(key: str, *values: str) -> None:
    """Change a choice as its widget would. Call it before that is drawn."""
    state = _choices()
    if key in _PLACE and list(values) != state.values.get(key, []):
        stay = (*_PLACE[: _PLACE.index(key)], "refresh", "tab")
        state.values = {k: v for k, v in state.values.items() if k in stay}
        state.notes.clear()
    state.values.pop(id_key(key), None)
    state.values[key] = list(values)
    if not values:
        del state.values[key]
    state.filled.discard(key)
    state.notes.pop(key, None)
    if key != "refresh":
        state.changed = key


def link_within(page: str, label: str, query: Mapping[str, str | Sequence[str]]) -> bool:
    """Draw a link to another view of `page`, if that is the one on show.

    Streamlit's own link would change the URL, and look to the page like any other rerun.
    """
    state = _choices()
    if state.page != page:
        return False
    values = {
        key: [own] if isinstance(own, str) else list(own) for key, own in query.items() if own
    }
    state.links += 1
    arrive = partial(st.session_state.__setitem__, "choices", _Choices(page, values))
    st.button(
        label,
        f"link-{state.links}",
        type="tertiary",
        icon=":material/arrow_forward:",
        on_click=arrive,
    )
    return True


def selected(*keys: str) -> dict[str, str]:
    """Some single choices, as the query of a link."""
    return {k: value for key in keys for k in (key, id_key(key)) if (value := chosen(k))}


def read_url(page: str) -> None:
    """Begin a run. On arrival by a link, the navigation or Back, the URL says what is chosen."""
    state, context = _choices(), get_script_run_ctx()
    state.used, state.links = set(), 0
    arrived = page != state.page or bool(context and context.is_history_navigation)
    if arrived:
        given = {key: list(filter(None, st.query_params.get_all(key))) for key in st.query_params}
        values = {key: texts for key, texts in given.items() if texts}
        if not values.keys() & set(_PLACE):  # The navigation's links hold no query.
            carried = list(SIDEBAR_KEYS)
            if page in AGENT_PAGES:
                carried += ["agent", id_key("agent")]
            values = {k: v for k, v in state.values.items() if k in carried} | values
        # Pages use the same keys, such as `tool`, and Streamlit would carry a value across.
        for key in list(st.session_state) if state.page not in ("", page) else ():
            if key not in (*SIDEBAR_KEYS, "was loading", LAST_PROJECTS):
                del st.session_state[key]
        st.session_state["choices"] = _Choices(page, values)
    _write_url(always=arrived)


def write_url(whole_page: bool) -> list[str]:
    """End a run, and return what the page must say about its link."""
    state = _choices()
    sources = {key for key in state.values if id_key(key) in state.values}
    keep = {*state.used, *SIDEBAR_KEYS, *sources, *map(id_key, state.used | sources)}
    unused = [key for key in state.values if key not in keep and whole_page and not is_loading()]
    for key in unused:
        if state.changed or key in state.filled:
            del state.values[key]
    state.changed = None
    _write_url()
    notes = [note for key, note in state.notes.items() if key in state.used]
    if left := [f"{key}={value}" for key in unused for value in state.values.get(key, ())]:
        notes.append(f"Nothing here matches this part of the link: {', '.join(left)}.")
    return notes


def _choices() -> _Choices:
    state: _Choices = st.session_state.setdefault("choices", _Choices())
    return state


def _write_url(always: bool = False) -> None:
    values = _choices().values
    if always or values != {key: st.query_params.get_all(key) for key in st.query_params}:
        st.query_params.from_dict(values)


def _select(
    label: str,
    options: Sequence[str],
    key: str,
    start: Sequence[str],
    draw: Callable[..., None],
    kind: Kind | None = None,
    write: bool = False,
    many: bool = False,
) -> list[str]:
    state, sources = _choices(), _sources(kind)
    ids = {source.name: source.id for source in sources}

    def store(new: Sequence[str]) -> None:
        state.values.pop(key, None)
        state.values.pop(id_key(key), None)
        if new and (write or list(new) != list(start)):
            state.values[key] = list(new)
            if all(name in ids for name in new):
                state.values[id_key(key)] = [ids[name] for name in new]

    def take(value: Any) -> None:
        new = value if many else [] if value is None else [value]
        if all(name in options for name in new):
            choose(key, *new)
            store(new)

    changed = _listen(key, take)
    asked = state.values.get(key, [])[: None if many else 1]
    names = _present_names(key, asked, sources) if sources else asked
    found = list(dict.fromkeys(name for name in names if name in options))
    missing = [old for old, name in zip(asked, names, strict=True) if name not in options]
    try:
        if missing:
            may_reset = key not in _PLACE and "" not in names
            _give_up(key, label, missing, "is gone, or was never here", may_reset)
    except Gone:
        draw(found, on_change=changed)
        raise
    finally:
        state.used.add(key)
    if not found:
        found = list(start)
        state.filled.add(key)
    store(found)
    draw(found, on_change=changed)
    return found


def _give_up(
    key: str, label: str, missing: Sequence[str], why: str, may_reset: bool = True
) -> None:
    """A choice lapses only when the viewer has just changed one above it, such as the run."""
    state = _choices()
    if not (may_reset and state.changed != key and state.changed in state.used):
        raise Gone(key, label, missing, why)
    if key not in state.filled:
        st.toast(f"{label}: {_quoted(missing)} does not apply to your new choice.")


def _sources(kind: Kind | None) -> Sequence[Named]:
    # The demo is written to a new folder at each start, so its names last and its ids do not.
    if kind and viewer().project != DEMO_PROJECT:
        return ask(SourceNames(kind))
    return ()


def _present_names(key: str, asked: list[str], sources: Sequence[Named]) -> list[str]:
    """What each source is called now, or an empty name for one whose id is no longer known."""
    state = _choices()
    ids = state.values.get(id_key(key), [])
    if len(ids) == len(asked):
        by_id = {id: source.name for source in sources for id in (*source.former_ids, source.id)}
        return [by_id.get(id, "") for id in ids]
    names = []
    for old in asked:
        source = find_by_name(sources, old)
        names.append(source.name if source else old)
    if renamed := [(old, new) for old, new in zip(asked, names, strict=True) if old != new]:
        state.notes[key] = " ".join(
            f"Nothing is called “{old}” now. This is “{new}”, the oldest source that fits the name."
            for old, new in renamed
        )
    return names


def _set_widget(key: str, value: object, /, **as_default: object) -> dict[str, Any]:
    """Give a widget its value, and return the arguments to draw it with.

    It is set only on a difference, because setting a widget discards what is being typed into it.
    A widget in a closed menu is not in the browser's page, and would never hear that it was set.
    So there the value is its default, and a new widget replaces one that holds another value.
    """
    state = _choices()
    state.shown[key] = value
    if state.in_menu:
        if st.session_state.get(_widget_key(key), value) != value:
            state.replaced[key] = f"{key} {uuid4().hex}"
        return {"key": _widget_key(key), **as_default}
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key}


def _widget_key(key: str) -> str:
    return _choices().replaced.get(key, key)


def _listen(key: str, take: Callable[[Any], None]) -> Callable[[], None]:
    """A widget's `on_change`, which gives `take` each value that the viewer chooses.

    Streamlit reports a change only once, and a second click can stop that report halfway. So a
    change that was missed is taken here, before the widget is drawn again.
    """

    def changed() -> None:
        shown, own, context = _choices().shown, _widget_key(key), get_script_run_ctx()
        if not (context and context.fragment_ids_this_run):
            value = st.session_state[own]
            take(value)
            shown[key] = value
        elif key in shown:
            # The timer's requests carry every widget's value too, and may be older than the page.
            # If this one is a click's instead, the click's own request must still find a change.
            st.session_state[own] = shown[key]

    known, now = _choices().shown.get(key), st.session_state.get(_widget_key(key))
    if type(now) is type(known) and now != known:
        changed()
    return changed


def _parsed(text: str, kind: type, within: tuple[Any, Any] | None) -> Any:
    if kind is bool:
        return {"true": True, "false": False}.get(text.lower())
    with suppress(ValueError):
        value: Any = date.fromisoformat(text) if kind is date else kind(text)
        usable = kind is not float or isfinite(value)
        return value if usable and (not within or within[0] <= value <= within[1]) else None
    return None


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"“{plain(name)}”" for name in names)
