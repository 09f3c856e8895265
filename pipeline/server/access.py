"""Keeping out other sites' pages, which a user's browser lets talk to a server on loopback."""

import functools
import ipaddress
from typing import NamedTuple

from .refusals import Refusal

Headers = list[tuple[bytes, bytes]]


class AccessPolicy(NamedTuple):
    hosts: frozenset[str] | None = frozenset()  # names allowed beside localhost and addresses; None for all
    origins: frozenset[str] = frozenset()  # of pages that may call the server, or "*"

    def admit(self, path: str, request: dict[bytes, bytes]) -> Headers:
        """The headers that the reply needs for a page to read it. Raises a Refusal for a stranger."""
        # A site can point its own name at this machine, and would then count as the same origin.
        if self.hosts is not None and not _is_known(request.get(b"host", b"localhost"), self.hosts):
            raise Refusal("Forbidden", "This host name is not allowed. Serve with --allow-host NAME.", 403)
        origin = request.get(b"origin")
        if origin and ("*" in self.origins or origin.decode("latin-1") in self.origins):
            return [(b"access-control-allow-origin", origin), (b"vary", b"origin")]
        # Without CORS a site cannot read replies, but it could still time them or keep the server busy.
        is_foreign = request.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        is_link = request.get(b"sec-fetch-dest") == b"document" and (
            path in ("/", "/docs") or b"sec-fetch-user" in request
        )
        if is_foreign and not is_link:
            raise Refusal("Forbidden", "This page's site is not allowed. Serve with --allow-origin URL.", 403)
        return []


@functools.lru_cache(maxsize=64)
def _is_known(host: bytes, allowed: frozenset[str]) -> bool:
    text = host.decode("latin-1").lower()
    name = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost" or name in allowed
    return True
