"""Running the command line inside the test process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from roadclock.pipeline.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def roadclock(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), io.StringIO()
    with patch("sys.argv", ["roadclock", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            code = main()
        except SystemExit as stop:
            code = stop.code
    if isinstance(code, str):
        return Outcome(1, out.buffer.getvalue().decode(), code)
    return Outcome(code or 0, out.buffer.getvalue().decode(), err.getvalue())
