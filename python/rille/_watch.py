"""Whether all that a traced Python function can read is as it was, which is far quicker than tracing it again.

Only what cannot change unseen is followed: numbers, text, tuples, plain functions, and the pure parts of math, NumPy
and Rille. A function that reaches anything else is traced anew at every call.
"""

from __future__ import annotations

import builtins
import dis
import hashlib
import numbers
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ._interchange import WithArity
from ._native import Value

_CONSTANTS = (int, float, complex, bool, str, type(None))
_PURE = (abs, min, max, sum, pow, round, range, len, zip, enumerate, int, float, complex, tuple, list, dict)
_MODULES = ("math", "cmath", "numpy", "rille")
_ABSENT = object()


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_ufunc(value: Any, numpy: ModuleType) -> bool:
    """One of NumPy's own, and not one that calls Python."""
    return isinstance(value, numpy.ufunc) and vars(numpy).get(value.__name__) is value


class _Snapshot:
    def __init__(self) -> None:
        self.facts: list[tuple[Callable[..., object], tuple[Any, ...], object]] = []
        self.of_lua: list[Value] = []
        self.seen: set[int] = set()

    def note(self, names: set[str], read: Callable[..., object], *place: Any) -> bool:
        self.facts.append((read, place, read(*place)))
        return self.follow(read(*place), names)

    def follow(self, value: Any, names: set[str]) -> bool:
        """`names` are the attributes that the code which holds the value may ask of it."""
        if type(value) in _CONSTANTS or value is _ABSENT or any(value is pure for pure in _PURE):
            return True
        if isinstance(value, Value):
            self.of_lua.append(value)
            return True
        if type(value) is tuple:
            return all(self.follow(entry, names) for entry in value)
        if isinstance(value, ModuleType):
            is_known = value.__name__.partition(".")[0] in _MODULES and "random" not in value.__name__
            return is_known and all(self.follow_member(value, name, names) for name in names & vars(value).keys())
        if isinstance(value, FunctionType):
            return "_account" in vars(value) or self.follow_function(value)
        numpy = sys.modules.get("numpy")
        is_numpy = numpy and (isinstance(value, numpy.number) or value is numpy.where or _is_ufunc(value, numpy))
        return bool(is_numpy) or getattr(value, "__module__", "") in ("math", "cmath")

    def follow_member(self, module: ModuleType, name: str, names: set[str]) -> bool:
        return self.note(names - {name}, vars(module).get, name, _ABSENT)

    def follow_function(self, f: FunctionType) -> bool:
        if id(f) in self.seen:
            return True
        self.seen.add(id(f))
        steps = list(_instructions(f.__code__))
        names = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        if vars(f) or f.__kwdefaults__ or any(step.opname in ("IMPORT_NAME", "STORE_GLOBAL") for step in steps):
            return False
        self.facts.append((getattr, (f, "__code__"), f.__code__))
        return (
            not any(step.opname == "STORE_DEREF" and step.argval in f.__code__.co_freevars for step in steps)
            and self.note(names, getattr, f, "__defaults__")
            and all(self.note(names, getattr, cell, "cell_contents") for cell in f.__closure__ or ())
            and all(self.note(names, f.__globals__.get, name, getattr(builtins, name, _ABSENT)) for name in used)
        )

    def holds(self, *_: object) -> bool:
        for read, place, value in self.facts:
            if read(*place) is not value:
                return False
        return True


def take(f: object) -> tuple[Callable[[], bool], list[Value]] | None:
    """A test that nothing has changed, and the values of Lua's that it reaches; or None if it cannot tell."""
    snapshot = _Snapshot()
    try:
        is_followed = snapshot.follow(f.f if isinstance(f, WithArity) else f, set())
        return (snapshot.holds, snapshot.of_lua) if is_followed else None
    except ValueError:  # a variable of an outer function has no value yet
        return None


def _account_of(value: Any, seen: set[int]) -> object:
    if type(value) in _CONSTANTS or isinstance(value, numbers.Number):
        return repr(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _account_of(value.co_consts, seen)
    if isinstance(value, tuple | frozenset):
        entries = [repr(_account_of(entry, seen)) for entry in value]
        return entries if isinstance(value, tuple) else sorted(entries)
    if not isinstance(value, FunctionType) or id(value) in seen or "_account" in vars(value):
        return type(value).__name__
    seen.add(id(value))
    named = [step.argval for step in _instructions(value.__code__) if step.opname == "LOAD_GLOBAL"]
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    reached = (value.__code__, *map(value.__globals__.get, named), *cells)
    return _account_of(reached, seen), repr(value.__defaults__), repr(value.__kwdefaults__)


def digest(f: object) -> str:
    """Of a function's code and defaults, and of the numbers, text and plain functions that it names."""
    return hashlib.sha256(repr(_account_of(f, set()) if isinstance(f, FunctionType) else f).encode()).hexdigest()
