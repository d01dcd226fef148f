"""Who may use the server: its own page, and programs; from another address, only with the token."""

import hmac
import ipaddress
import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from asr.server.errors import error_response
from asr.server.limits import Refusal

_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",  # a take's name is used again once it is deleted
}
# What a browser gets in place of an error. It can load nothing else, so it stands alone.
_LOCKED = (Path(__file__).parent / "page" / "locked.html").read_text(encoding="utf-8")
_LOCKED_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'"
)
_COOKIE = f"Max-Age={365 * 24 * 3600}; Path=/; HttpOnly; SameSite=Strict"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Access:
    """ASGI middleware. A browser gives the token once in the address, and then as a cookie."""

    def __init__(self, app: ASGIApp, token: str | None, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"asr-{port}"
        # Not the token itself, since cookies also go to the host's other ports.
        self._session = hmac.new(
            (token or "").encode(), self._cookie.encode(), "sha256"
        ).hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, headers, app = HTTPConnection(scope), dict(_HEADERS), self._app
        try:
            self._check_site(request)
            self._check_token(request)
            if self._token and "token" in request.query_params:
                headers["set-cookie"] = f"{self._cookie}={self._session}; {_COOKIE}"
        except Refusal as refusal:
            app = error_response(refusal)
            if refusal.status == 401 and "text/html" in request.headers.get("accept", ""):
                app = HTMLResponse(_LOCKED, 401, {"www-authenticate": "Bearer"})
                headers["content-security-policy"] = _LOCKED_POLICY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _check_site(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        # Another site can point its own name at this computer, but then it lacks the token.
        if not (self._token or is_loopback(_name_in(host))):
            raise Refusal(403, "the Host header must be localhost or a loopback address")
        # Browsers send no Origin for pictures, sounds and links, but say where those came from.
        opening = request.scope["path"] == "/" and request.scope.get("method") == "GET"
        site = request.headers.get("sec-fetch-site", "none")
        if (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")) or (
            site not in ("none", "same-origin") and not opening
        ):
            raise Refusal(403, "requests from other sites are refused")

    def _check_token(self, request: HTTPConnection) -> None:
        if self._token is None:
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offers = (
            (bearer if scheme.lower() == "bearer" else "", self._token),
            (request.query_params.get("token", ""), self._token),
            (request.cookies.get(self._cookie, ""), self._session),
        )
        if not any(secrets.compare_digest(a.encode(), b.encode()) for a, b in offers):
            raise Refusal(
                401,
                "a token is needed: open the address that `asr serve` printed, or send the header "
                "`Authorization: Bearer TOKEN`",
            )


def _name_in(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""
