"""Who may ask. Loopback is not enough: any web page can send requests there, and so can the machine's other users.

The token is the first part of every path, and not a cookie, since browsers send a cookie to every port of its host:
also to a server that an agent has started.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works. The name is what a page that rebinds its own DNS cannot forge.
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
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        await (PlainTextResponse(f"Refused: {refusal}", 403) if refusal else self._app)(
            scope, receive, send_with_headers
        )

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not _LOOPBACK.fullmatch(host):
            return "the dashboard answers only as 127.0.0.1 or localhost."
        # Browsers name the origin of every request that is not a plain read.
        if origin != f"http://{host}" and (origin is not None or scope["method"] not in ("GET", "HEAD")):
            return "the request did not come from the dashboard's own pages."
        if not secrets.compare_digest(scope["raw_path"][1:].partition(b"/")[0], self._token):
            return "the token is missing or wrong. Open the whole address that `tfdflow serve` printed."
        return None
