"""The package's modules. Each makes a function when it is first named, so importing reads no manual."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._lua import bridge
from ._native import call


def _member(module: str, name: str) -> Any:
    from . import _functions, _pythonic

    found = call(bridge["member"], module, name)
    if not isinstance(found, tuple):
        return found
    function = _functions.make_function(name, f"rille.{module}".rstrip("."), found[1])
    return _pythonic.adjust(function) if not module else function


def _fill(space: dict[str, Any], module: str) -> list[str]:
    """Gives the names of the modules within it."""
    members, modules = call(bridge["names"], module)

    def find(name: str) -> Any:
        if name in members:
            return space.setdefault(name, _member(module, name))
        if not module and name[0].isupper():
            from ._classes import class_named

            return class_named(name)
        raise AttributeError(f"module '{space['__name__']}' has no attribute '{name}'")

    space["__all__"] = sorted([*members, *modules, *(name for name in space if name[0] != "_")])
    space["__getattr__"], space["__dir__"] = find, lambda: space["__all__"]
    return list(modules)


class _Science(ModuleType):
    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        text: str | None = call(bridge["about"], self.__name__.partition(".")[2])
        return text


def install(package: dict[str, Any]) -> None:
    for name in _fill(package, ""):
        module = package[name] = sys.modules[f"rille.{name}"] = _Science(f"rille.{name}")
        module.__spec__ = ModuleSpec(module.__name__, None)
        _fill(vars(module), name)
    package["__version__"] = call(bridge["member"], "", "version")
