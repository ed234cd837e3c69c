"""One guard in front of everything: pages, websocket, uploads, downloads and the API."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rlboard.access.login import login_form, sign_in
from rlboard.access.policy import Access
from rlboard.access.tokens import Rights
from rlboard.api.paths import V1, api_path, is_write
from rlboard.runtime import current

#: Set here on every request, whatever the client sent, for pages to read.
RIGHTS_HEADER = "x-rlboard-rights"

_FORWARDING = (
    "forwarded",
    "x-forwarded-",
    "x-real-ip",
    "via",
    "cf-connecting-ip",
    "true-client-ip",
)
_LOCAL_ONLY = (
    "This server has no token, so it only answers its own machine. Reach it through ssh -L, "
    "or have its operator set RLBOARD_TOKEN."
)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        access, connection = current().access, HTTPConnection(scope)
        rights = _rights(connection, access)
        refusal = await _refusal(connection, receive, rights, access)
        if refusal is None:
            headers = [pair for pair in scope["headers"] if pair[0] != RIGHTS_HEADER.encode()]
            headers.append((RIGHTS_HEADER.encode(), str(rights.value).encode()))
            return await self._app({**scope, "headers": headers}, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await refusal(scope, receive, send)


def _rights(connection: HTTPConnection, access: Access) -> Rights:
    tokens = access.tokens
    if not tokens:
        return Rights.ALL if access.open_to_all or _is_local(connection) else Rights.NONE
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    bearer = tokens.rights_of_token(token.strip()) if scheme.lower() == "bearer" else Rights.NONE
    return bearer or tokens.rights_of_cookie(connection.cookies.get(tokens.cookie_name, ""))


async def _refusal(
    connection: HTTPConnection, receive: Receive, rights: Rights, access: Access
) -> Response | None:
    method, path = connection.scope.get("method", "WEBSOCKET"), connection.scope["path"]
    api = api_path(path)
    if api == "/health" and method in ("GET", "HEAD"):
        return None
    origin = connection.headers.get("origin")
    listed = api is not None and origin in access.origins
    if listed and method == "OPTIONS":
        return None  # A browser sends no credentials with its preflight, which returns no data.
    if method not in ("GET", "HEAD") and not (listed or _is_same_origin(connection)):
        return _error(403, "A page from another origin cannot use this server.")
    if not rights and not access.tokens:
        return _error(403, _LOCAL_ONLY)
    is_page = api is None and "/_stcore/" not in path
    if is_page and method == "POST" and access.tokens:
        return await sign_in(Request(connection.scope, receive), access.tokens)
    needed = _needed(method, api)
    if needed in rights:
        return None
    if rights:
        only = "read" if Rights.READ in rights else "send data"
        return _error(403, f"This token can only {only}.")
    return login_form() if is_page else _error(401, "Send a valid token as Authorization: Bearer.")


def _needed(method: str, api: str | None) -> Rights:
    if api == f"{V1}/mutes":  # A job that may only send data must not silence its own alarms.
        return Rights.ALL
    if api is not None:
        return Rights.WRITE if is_write(method, api) else Rights.READ
    return Rights.READ if method in ("GET", "HEAD", "WEBSOCKET") else Rights.ALL


def _is_local(connection: HTTPConnection) -> bool:
    """A proxy's requests come from this machine too, as do those of a page that rebinds its DNS."""
    if any(name.startswith(_FORWARDING) for name in connection.headers):
        return False
    with suppress(ValueError):
        host = urlsplit(f"//{connection.headers.get('host', '')}").hostname or ""
        peer = connection.client.host if connection.client else ""
        return _is_loopback(peer) and (host == "localhost" or _is_loopback(host))
    return False


def _is_loopback(address: str) -> bool:
    parsed = ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def _is_same_origin(connection: HTTPConnection) -> bool:
    """Programs send no Origin. Browsers always do, on a write or a websocket."""
    headers = connection.headers
    if "origin" not in headers:
        return True
    hosts = (headers.get("host"), headers.get("x-forwarded-host"))
    return headers["origin"].partition("://")[2].lower() in [host.lower() for host in hosts if host]


def _error(status: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)
