"""A class for each kind of Rille's objects, with the methods, fields and operators that Lua's has."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable
from typing import Any

from . import _objects, _pythonic
from ._functions import field_text, make_function, python_name
from ._lua import Function, Table, bridge
from ._native import Value, call

_BINARY = {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv", "idiv": "floordiv", "mod": "mod", "pow": "pow"}
_BINARY |= {"band": "and", "bor": "or", "bxor": "xor", "shl": "lshift", "shr": "rshift"}
_UNARY = {"unm": "neg", "bnot": "invert", "len": "len"}


class _Method:
    """Stands for a method until it is first named, since a class may have a hundred."""

    def __init__(self, kind: str, name: str) -> None:
        self.kind, self.name = kind, name

    def __get__(self, instance: object, owner: type) -> Any:
        name = python_name(self.name)
        account = call(bridge["method"], self.kind, self.name)
        setattr(owner, name, _pythonic.adjust(make_function(f"{owner.__name__}.{name}", "rille", account)))
        return getattr(owner if instance is None else instance, name)


def _property(field: Table) -> property:
    reader, is_list = field.reader, field.type.endswith("[]")

    def read(self: Value) -> Any:
        value = call(reader, self)
        if field.name == "shape":
            return tuple(value)
        if field.name == "dtype" and value:  # it equals its name too
            return importlib.import_module("numpy").dtype(value)
        return [] if is_list and isinstance(value, Table) and not value else value

    def write(self: Value, value: object) -> None:
        """`A.values *= 2` changes the array, and then assigns it."""
        if not call(bridge["is_same"], read(self), value):
            raise AttributeError(f"the field '{field.name}' cannot be replaced")

    return property(read, write, doc=field_text(field))


def _binary(event: Value, is_reflected: bool) -> Callable[[Any, Any], Any]:
    if is_reflected:
        return lambda self, other: call(event, other, self)
    return lambda self, other: call(event, self, other)


def _operators(events: Table) -> dict[str, Any]:
    space: dict[str, Any] = {}
    for event, name in _BINARY.items():
        if event in events:
            space[f"__{name}__"], space[f"__r{name}__"] = _binary(events[event], False), _binary(events[event], True)
    for event, name in _UNARY.items():
        if event in events:
            space[f"__{name}__"] = lambda self, own=events[event]: call(own, self)
    if "call" in events:
        space["__call__"] = Function.__call__
    if "close" in events:
        space["__enter__"] = lambda self: self
        space["__exit__"] = lambda self, *_: call(events["close"], self)
    return space


def class_name(kind: str) -> str:
    return kind.title().replace("_", "")


@functools.cache
def class_of(kind: str) -> type[Value]:
    account = call(bridge["class"], kind)
    base = _objects.BASES.get(kind, _objects.Object)
    space = {
        "__slots__": (),
        "__module__": "rille",
        "__doc__": base.__doc__ or account.get("text"),
        "_account": account,
    }
    space |= {field.name: _property(field) for field in account.fields}
    space |= {python_name(name): _Method(kind, name) for name in account.methods}
    space |= _operators(account.events)
    own = {name: member for name, member in space.items() if name[0] == "_" or not hasattr(base, name)}
    return type(class_name(kind), (base,), own)


def class_named(name: str) -> type[Value]:
    kind = re.sub("(?<=.)([A-Z])", r"_\1", name).lower()
    if kind not in ("array", "traced") and kind not in call(bridge["kinds"]):
        raise AttributeError(f"module 'rille' has no attribute '{name}'")
    return class_of(kind)
