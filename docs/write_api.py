"""Writes api.md from the signatures and docstrings of the public names: python docs/write_api.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import roadclock
from roadclock.pipeline import simulate

PAGE = Path(__file__).with_name("api.md")
MODULES = roadclock, simulate


def reference() -> str:
    parts = [
        "# API reference",
        "Written by `docs/write_api.py` from the source. The other pages say how it all fits together.",
    ]
    for module in MODULES:
        members = {name: getattr(module, name) for name in module.__all__ if name != "__version__"}
        parts += [f"## `{module.__name__}`", " · ".join(f"[`{name}`](#{name.lower()})" for name in members)]
        for name, member in members.items():
            parts += [
                f"### {name}",
                *(_class(member) if inspect.isclass(member) else _function(member, name)),
            ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _class(cls: type) -> Iterator[str]:
    if issubclass(cls, Exception):
        yield f"{_described(cls)} Its base is `{cls.__base__.__name__}`."
        return
    yield from _function(cls, cls.__name__) if "Args:" in (cls.__doc__ or "") else [_described(cls)]
    members = {name: each for name, each in vars(cls).items() if not name.startswith("_")}
    if rows := [*_fields(cls), *_properties(members)]:
        yield _table("Attribute", rows)
    for name, method in members.items():
        if inspect.isfunction(method) and method.__doc__ and method.__module__.startswith("roadclock"):
            yield f"#### {cls.__name__}.{name}"
            yield from _function(method, name)


def _fields(cls: Any) -> Iterator[tuple[str, str]]:
    """Those that are not marked as internal, with their types and the comments beside them."""
    pattern = r"^    ([a-z]\w*): ([^=#\n]*?)( = .*?)?(?:  # (.*))?$"
    for name, kind, default, comment in re.findall(pattern, inspect.getsource(cls), re.MULTILINE):
        if name in inspect.get_annotations(cls) and "repr=False" not in default:
            yield name, f"`{kind}`{comment and ': '}{comment}"


def _properties(members: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, member in members.items():
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            kind = re.search(r"-> (.*):", inspect.getsource(getter))[1]
            yield name, f"`{kind}`{': ' * bool(member.__doc__)}{_described(member)}"


def _function(function: Any, name: str) -> Iterator[str]:
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    yield f"```text\n{name}{inspect.Signature(plain)}\n```"
    yield _described(function)
    listed = inspect.getdoc(function).partition("Args:\n")[2]
    if arguments := re.findall(r"^    (\*?\w+): (.*(?:\n        .*)*)", listed, re.MULTILINE):
        yield _table("Parameter", arguments)


def _described(member: Any) -> str:
    return inspect.cleandoc(member.__doc__ or "").partition("Args:\n")[0].strip()


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = (f"| `{name}` | " + " ".join(text.split()).replace("|", r"\|") + " |" for name, text in rows)
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *cells])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
