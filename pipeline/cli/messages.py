"""The library's messages, in the command line's terms."""

import re

_COLUMN = re.compile(r"ReadOptions\(columns=\{'?(\w+)'?: '?([^'}]*)'?\}\)")
_READ_OPTION = re.compile(r"ReadOptions\((\w+)='?([^')]*)'?\)")
_ARGUMENT = re.compile(r"`(\w+)='?([^'`]*)'?`")
_OPTION_OF = {"fix_interval_s": "fix-interval", "half_life_days": "half-life", "features": "feature"}


def in_options(message: str) -> str:
    """Rewrite `ReadOptions(date_order='dmy')` as `--date-order dmy`, and likewise other arguments."""

    def option(found: re.Match[str]) -> str:
        value = "" if found[2] == "True" else found[2]
        return f"--{_OPTION_OF.get(found[1], found[1].replace('_', '-'))} {value}".rstrip()

    return _ARGUMENT.sub(option, _READ_OPTION.sub(option, _COLUMN.sub(r"--column \1=\2", message)))
