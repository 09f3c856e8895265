"""Errors as OSRM's clients expect them."""

import orjson


class Refusal(Exception):
    """A request that is not answered. `code` is one of OSRM's, and the message is for people."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status

    def reply(self) -> tuple[int, bytes]:
        return self.status, orjson.dumps({"code": self.code, "message": str(self)})
