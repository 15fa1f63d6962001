"""Who may ask. Loopback is not enough: any web page can send requests there, and so can the machine's other users.

The token is the first part of every path, and not a cookie, since browsers send a cookie to every port of its host:
also to a server that an agent has started.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A hostile page can point its own domain at 127.0.0.1, but its requests then still name that domain as their host.
# Any port is accepted, so that an SSH tunnel works.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        respond = PlainTextResponse(f"Refused: {refusal}", 403) if refusal else self._app
        await respond(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        origin = headers.get("origin")
        if not _LOOPBACK.fullmatch(host):
            return "the dashboard answers only as 127.0.0.1 or localhost."
        # Browsers name the origin of every request that is not a plain read.
        is_plain_read = origin is None and scope["method"] in ("GET", "HEAD")
        if not is_plain_read and origin != f"http://{host}":
            return "the request did not come from the dashboard's own pages."
        token = scope["raw_path"][1:].partition(b"/")[0]
        if not secrets.compare_digest(token, self._token):
            return "the token is missing or wrong. Open the whole address that `tfdflow serve` printed."
        return None
