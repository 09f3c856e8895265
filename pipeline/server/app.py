"""The ASGI application. It answers the services itself, since a framework's routing and validation would
cost more than a search, and passes the rest to FastAPI."""

from functools import partial
from time import perf_counter

from starlette.types import Message, Receive, Scope, Send

from .access import AccessPolicy, Headers
from .jobs import JobQueue, hung_up
from .monitoring import OTHER, Monitor
from .refusals import Refusal
from .reloading import LiveModel
from .services import SERVICES, is_quick, read_request, respond
from .site import build_site

MAX_BODY_BYTES = 1 << 20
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
    def __init__(self, live: LiveModel, access: AccessPolicy, monitor: Monitor) -> None:
        self._live, self._access, self._monitor = live, access, monitor
        self._site = build_site(live, monitor)
        self._queues = {name: JobQueue() for name in SERVICES}  # so that one never holds up another

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        first = scope["path"][1:].partition("/")[0]
        service, status, start = first if first in SERVICES else OTHER, 500, perf_counter()
        self._monitor.begin(service)
        try:
            status = await self._reply(scope, receive, send)
        finally:
            self._monitor.end(service, scope, status, perf_counter() - start)

    async def _reply(self, scope: Scope, receive: Receive, send: Send) -> int:
        """Returns the HTTP status."""
        path, method, headers, cors = scope["path"], scope["method"], dict(scope["headers"]), []
        try:
            cors = self._access.admit(path, headers)
            if method == "OPTIONS" and cors:
                return await _send(send, 200, b"{}", cors + _PREFLIGHT)
            is_site = path.count("/") < 3 or path.startswith(("/leaflet/", "/page/"))
            if method not in ("GET", "HEAD") and (is_site or method != "POST"):
                raise Refusal("InvalidUrl", "Use GET, or POST to a service such as /route/v1/driving.", 405)
            if is_site:
                return await self._pass_to_site(scope, receive, send, _PAGE + cors)
            sent = await _body(headers, receive) if method == "POST" else None
            name, query = read_request(path, scope["query_string"].decode("latin-1"), sent)
            served = self._live.served
            if is_quick(name, query):
                status, body = respond(served, name, query)
            else:
                status, body = await self._queues[name].run(partial(respond, served, name, query), receive)
        except Refusal as refusal:
            retry = [(b"retry-after", b"5")] if refusal.status == 503 else []
            return await _send(send, *refusal.reply(), cors + retry)
        return await _send(send, status, body, [(b"x-model", served.version.encode()), *cors])

    async def _pass_to_site(self, scope: Scope, receive: Receive, send: Send, headers: Headers) -> int:
        status = 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *headers]
            await send(message)

        await self._site(scope, receive, send_with_headers)
        return status


async def _body(headers: dict[bytes, bytes], receive: Receive) -> bytes:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal("InvalidContentType", "Send JSON, with the Content-Type application/json.", 415)
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise hung_up()
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise Refusal("TooBig", f"The body is over {MAX_BODY_BYTES >> 20} MB. Ask in parts.")
        more = message.get("more_body", False)
    return bytes(body)


async def _send(send: Send, status: int, body: bytes, more: Headers) -> int:
    headers = [*_JSON, (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
    return status
