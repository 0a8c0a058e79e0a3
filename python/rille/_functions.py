"""Python functions, with their signatures and help, from Lua's account of each."""

from __future__ import annotations

import inspect
import keyword
import textwrap
from collections.abc import Callable
from typing import Any

from ._lua import Table
from ._native import call

Parameter = inspect.Parameter


def python_name(name: str) -> str:
    return name + "_" if keyword.iskeyword(name) else name


class _Default:
    """A default as the manual words it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text if self.text[0] in '"-0123456789' and " " not in self.text else "..."


def parameters_of(account: Table) -> list[tuple[Parameter, Table | None]]:
    """Each with its field. A table that may be given as keywords stands for any."""
    found: list[tuple[Parameter, Table | None]] = []
    if account.has_receiver:
        found.append((Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), None))
    taken = {option.name for option in account.options}
    is_open = any(_is_by_name(field) for field in account.parameters)
    is_optional = False
    for field in account.parameters:
        name = python_name(field.name) + ("_" if field.name in taken else "")
        is_optional = is_optional or field.optional or _is_by_name(field)
        if field.name == "...":
            found.append((Parameter("arguments", Parameter.VAR_POSITIONAL), field))
        elif field.name != "opts":
            default = None if is_optional else Parameter.empty
            found.append((Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default), field))
    for option in account.options:
        shown = _Default(option.get("default") or "...") if option.optional else Parameter.empty
        found.append((Parameter(python_name(option.name), Parameter.KEYWORD_ONLY, default=shown), option))
    if is_open:
        found.append((Parameter("keywords", Parameter.VAR_KEYWORD), None))
    return found


def _is_by_name(field: Table) -> bool:
    return bool(field.name != "opts" and (field.type.startswith("table") or field.type.endswith("Fields")))


def field_text(field: Table) -> str:
    default = field.get("default")
    note = "" if not default else "; required" if default == "required" else f"; default {default}"
    return f"{field.text} ({field.kind}{note})"


def _documentation(account: Table) -> str:
    parts = [textwrap.fill(line, 100) for line in account.text.splitlines()]
    for section in account.sections:
        lines = [
            textwrap.fill(f"{python_name(field.name)}: {field_text(field)}", 100, subsequent_indent="    ")
            for field in section.fields
        ]
        parts += [section.title + ":\n" + textwrap.indent("\n".join(lines), "    ")] if lines else []
    if account.example:
        parts.append("Example, in Lua, which counts from 1:\n" + textwrap.indent("\n".join(account.example), "    "))
    return "\n\n".join(parts)


def make_function(name: str, module: str, account: Table) -> Callable[..., Any]:
    target = account.target

    def function(*arguments: Any, **keywords: Any) -> Any:
        return call(target, keywords or None, *arguments)

    def listing(*arguments: Any, **keywords: Any) -> Any:
        """An empty table is a list where the description says so."""
        return function(*arguments, **keywords) or []

    made = listing if len(account.results) == 1 and account.results[0].type.endswith("[]") else function
    made.__qualname__, made.__name__, made.__module__ = name, name.rpartition(".")[2], module
    made.__doc__ = _documentation(account)
    made.__dict__["__signature__"] = inspect.Signature([parameter for parameter, _ in parameters_of(account)])
    made.__dict__["_account"] = account
    return made
