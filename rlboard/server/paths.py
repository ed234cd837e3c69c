"""The API's addresses: where a server is, which requests are the API's, and which write."""

from urllib.parse import urlsplit

from db.errors import InputError

V1 = "/api/v1"
#: Below it is a route for each question, by which pages read another server. It is not public.
ASK = f"{V1}/ask/"
#: The rater's page, which holds no data, and the route that it posts to.
VOTE, BALLOTS = "/vote", "/ballots"
TRACES = "/v1/traces"
#: The header that is "false" on an answer about a project whose files are not all read.
COMPLETE = "Rlboard-Complete"
#: On `/version`: how many background jobs have ended, each of which can add to an Overview.
JOBS = "Rlboard-Jobs"
#: The header that holds `code_version()`. A question and its answer can change with any edit.
CODE_VERSION = "Rlboard-Code"
_FIRST_PARTS = frozenset(
    {"api", "rl", "metrics", "executions", "feedback", "sessions", "health", "v1"}
)


def api_path(path: str) -> str | None:
    """The path without the server's sub-path, or None if it belongs to the pages."""
    path = own_path(path)
    return path if path[1:].partition("/")[0] in _FIRST_PARTS else None


def own_path(path: str) -> str:
    """Without the server's sub-path."""
    import streamlit as st

    base = str(st.get_option("server.baseUrlPath")).strip("/")
    if base and path.startswith(f"/{base}/"):
        return path[len(base) + 1 :]
    return path


def is_write(method: str, path: str) -> bool:
    asks = path == "/rl/recommendations" or path.startswith(ASK)
    return method not in ("GET", "HEAD") and not asks


def checked_url(url: str) -> str:
    """The message leaves the address out, as it may hold a password."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or "@" in parts.netloc:
        raise InputError("API_BASE_URL must look like http://host:8080, with no password or query.")
    return parts.geturl().rstrip("/")
