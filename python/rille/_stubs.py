"""Writes the package's type stubs into a folder, from the description. The build runs it."""

from __future__ import annotations

import inspect
import re
import sys
from pathlib import Path
from typing import Any

from . import _classes, _functions
from ._lua import Table, bridge
from ._native import call

_rille: Any = sys.modules["rille"]
_KINDS = [*call(bridge["kinds"]), "traced"]
_TYPES = {"number": "float", "integer": "int", "boolean": "bool", "string": "str", "false": "bool"}
_TYPES |= {"rille.PositiveInteger": "int", "rille.NonnegativeInteger": "int", "rille.Position": "int"}
_TYPES |= {"rille.PositiveNumber": "float", "rille.NonnegativeNumber": "float", "rille.PositionArray": "rille.Array"}
_TYPES |= {f"rille.{name}": f"rille.{name}" for name in map(_classes.class_name, _KINDS)}
_HEAD = "# Written by rille._stubs.\nimport builtins\nimport os\nimport typing\n\nimport rille\n"


def _annotation(field: Table | None, is_argument: bool) -> str:
    """An argument may be another library's array or matrix, and a path may be an object."""
    parts = field.type.split("|") if field else ["any"]
    names = [f"typing.Literal[{part}]" if re.fullmatch('"[^"]*"', part) else _TYPES.get(part) for part in parts]
    is_open = is_argument and any(name in ("rille.Array", "rille.SparseMatrix") for name in names)
    if field is None or None in names or is_open or field.name == "dtype":
        return "typing.Any"
    names += ["os.PathLike[str]"] if is_argument and "str" in names else []
    names += ["None"] if field.optional else []
    return " | ".join(f"builtins.{name}" if name in ("int", "float", "bool", "str") else str(name) for name in names)


def _returned(account: Table) -> str:
    results = [_annotation(field, False) for field in account.results]
    if any(field.name == "..." or field.type.endswith("?") for field in account.results):
        return "typing.Any"
    return f"tuple[{', '.join(results)}]" if len(results) > 1 else results[0] if results else "None"


def _function(name: str, function: Any, indent: str = "") -> str:
    account = vars(function).get("_account")
    if account is None:
        return f"{indent}def {name}(*arguments: typing.Any, **options: typing.Any) -> typing.Any: ...\n"
    words: list[str] = []
    for parameter, field in _functions.parameters_of(account):
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind.name, "")
        default = "" if parameter.default is parameter.empty else " = ..."
        words.append(
            "self" if indent and not words else f"{stars}{parameter.name}: {_annotation(field, True)}{default}"
        )
    return f"{indent}def {name}({', '.join(words)}) -> {_returned(account)}:\n{indent}    {function.__doc__!r}\n"


def _class(kind: str) -> str:
    own = _classes.class_of(kind)
    account = vars(own)["_account"]
    lines = [f"class {own.__name__}(_objects.{own.__mro__[1].__name__}):\n    {own.__doc__ or ''!r}\n"]
    fields = {field.name: field for field in account.fields}
    for name, member in list(vars(own).items()):
        if name in fields:
            lines.append(f"    {name}: {_annotation(fields[name], False)}\n")
        elif name == "__len__":
            lines.append("    def __len__(self) -> int: ...\n")
        elif name[0] == "_" and inspect.isfunction(member):
            returned = "typing.Self" if name == "__enter__" else "typing.Any"
            lines.append(f"    def {name}(self, *given: typing.Any, **keywords: typing.Any) -> {returned}: ...\n")
        elif name[0] != "_":
            lines.append(_function(name, getattr(own, name), "    "))
    return "".join(lines)


def _module(module: Any) -> str:
    members = call(bridge["names"], module.__name__.partition(".")[2])[0]
    values = {name: getattr(module, name) for name in members}
    return "".join(
        _function(name, value) if inspect.isfunction(value) else f"{name}: typing.Any\n"
        for name, value in values.items()
    )


def main(folder: Path) -> None:
    modules = call(bridge["names"], "")[1]
    for name in modules:
        (folder / f"{name}.pyi").write_text(_HEAD + _module(getattr(_rille, name)), "utf-8")
    imports = [f"from . import {name} as {name}\n" for name in modules]
    imports += [f"from ._lua import {name} as {name}\n" for name in ("Table", "lua")]
    imports += [f"from ._errors import {name} as {name}\n" for name in ("Error", "RilleWarning")]
    imports += ["from . import _objects\nfrom ._interchange import asarray as asarray\n"]
    imports += ["from_dlpack = asarray\n__version__: str\n"]
    (folder / "__init__.pyi").write_text("".join([_HEAD, *imports, *map(_class, _KINDS), _module(_rille)]), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
