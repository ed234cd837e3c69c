"""Signing in and out. Both forms post to the page that they are on, so deep links survive."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs, quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from rlboard.access.tokens import SESSION_SECONDS, Rights, Tokens

SIGN_OUT_FORM = """<form method="post">
<button class="rlboard-sign-out" name="sign-out" value="yes">Sign out</button></form>"""
_LARGEST_FORM = 4096
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sign in · rlboard</title>
<style>
:root { color-scheme: light dark; font: 16px system-ui, sans-serif; }
form { display: grid; gap: .8rem; width: min(20rem, 90vw); margin: 22vh auto; }
h1, p { margin: 0; }
input, button { font: inherit; padding: .55rem; border-radius: .4rem; border: 1px solid #8a8f98; }
button { background: #1f77b9; border: 0; color: white; cursor: pointer; }
p { color: #d55e00; }
</style>
<form method="post">
<h1>rlboard</h1>
<label for="token">Token, from whoever runs this server</label>
<input id="token" name="token" type="password" autocomplete="current-password" autofocus required>
<p role="alert">MESSAGE</p>
<button>Sign in</button>
</form></html>"""
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "WWW-Authenticate": "Bearer"}


def login_form(message: str = "") -> Response:
    return HTMLResponse(_PAGE.replace("MESSAGE", message), 401, _HEADERS)


async def answer_form(
    request: Request, tokens: Tokens, check: Callable[[str], Awaitable[Rights]]
) -> Response:
    body = b""
    async for part in request.stream():
        body += part
        if len(body) > _LARGEST_FORM:
            break
    form = parse_qs(body[:_LARGEST_FORM].decode(errors="replace"))
    # Relative, so that it holds behind any proxy and can lead nowhere else.
    page, query = quote(request.scope["path"].rpartition("/")[2], safe=""), request.url.query
    response = RedirectResponse(f"./{page}{'?' * bool(query)}{query}", 303)
    if "sign-out" in form:
        response.delete_cookie(tokens.cookie_name, httponly=True)
        return response
    token = form.get("token", [""])[0].strip()
    if Rights.READ not in (rights := await check(token)):
        return login_form(
            "That token can only send data." if rights else "That token is not right."
        )
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    cookie = tokens.cookie_for(token)
    response.set_cookie(
        tokens.cookie_name, cookie, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure
    )
    return response
