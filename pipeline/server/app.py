"""The ASGI application. It answers the services itself, since a framework's routing and validation would
cost more than a search, and passes the rest to FastAPI."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from starlette.types import Message, Receive, Scope, Send

from .access import AccessPolicy, Headers
from .refusals import Refusal
from .reloading import LiveModel
from .services import SERVICES, is_quick, read_url, respond
from .site import build_site

MAX_URL_BYTES = 65_000
TOO_LONG = "/too-long"  # the path that stands in for a longer URL
_THREADS = 4  # for each service, so that a queue for one never holds up another
_JSON = [(b"content-type", b"application/json; charset=utf-8"), (b"x-content-type-options", b"nosniff")]
_PAGE = [
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data: https://tile.openstreetmap.org; frame-ancestors 'none'",
    ),
]
_PREFLIGHT = [(b"access-control-allow-headers", b"*"), (b"access-control-max-age", b"600")]


class App:
    def __init__(self, live: LiveModel, access: AccessPolicy) -> None:
        self._live, self._access, self._site = live, access, build_site(live)
        self._pools = {name: ThreadPoolExecutor(_THREADS, name) for name in SERVICES}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, cors = scope["path"], []
        try:
            cors = self._access.admit(path, dict(scope["headers"]))
            if path == TOO_LONG:
                raise Refusal("TooBig", f"The URL is over {MAX_URL_BYTES:,} bytes. Ask in blocks.")
            if scope["method"] == "OPTIONS" and cors:
                return await _send(send, 200, b"{}", cors + _PREFLIGHT)
            if scope["method"] not in ("GET", "HEAD"):
                raise Refusal("InvalidUrl", "Only GET requests are served.", 405)
            if path.count("/") < 3 or path.startswith(("/leaflet/", "/page/")):
                return await self._site(scope, receive, _adding(send, _PAGE + cors))
            name, query = read_url(path, scope["query_string"].decode("latin-1"))
        except Refusal as refusal:
            return await _send(send, *refusal.reply(), cors)

        served = self._live.served
        if is_quick(name, query):
            status, body = respond(served, name, query)
        else:
            job = self._pools[name].submit(respond, served, name, query)
            status, body = await asyncio.wrap_future(job)
        return await _send(send, status, body, [(b"x-model", served.version.encode()), *cors])


async def _send(send: Send, status: int, body: bytes, more: Headers) -> None:
    headers = [*_JSON, (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _adding(send: Send, headers: Headers) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *headers]
        await send(message)

    return send_with_headers
