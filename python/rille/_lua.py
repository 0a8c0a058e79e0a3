"""The Lua state, and the plain values that come from it."""

from __future__ import annotations

import gc
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from . import _interchange, _native
from ._errors import Error, RilleWarning
from ._native import call


class Table(dict[Any, Any]):
    """A dictionary whose entries are attributes too. Records, parameters and columns by name come as one.

    `Table(1e-3, 1, log=True)` is Lua's table with both a list and names.
    """

    __module__ = "rille"
    __slots__ = ()

    def __init__(self, *listed: Any, **named: Any) -> None:
        super().__init__(enumerate(listed, 1), **named)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no '{name}' among {', '.join(map(str, self))}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(key for key in self if isinstance(key, str))]

    def to_pandas(self) -> Any:
        """A DataFrame with these columns."""
        return _interchange.data_frame(self)

    def _repr_html_(self) -> str | None:
        from ._display import value_as_html

        return value_as_html(self)


class Function(_native.Value):
    """A Lua function. Keywords are a last table. One that is an iterator can be looped over."""

    __slots__ = ()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return call(self, *arguments, keywords) if keywords else call(self, *arguments)

    def __iter__(self) -> Iterator[Any]:
        while (values := call(self)) is not None:
            yield values


def _record(fields: dict[Any, Any]) -> Table:
    """Lua's tables have no order, so the keys are sorted."""
    table = Table()
    dict.update(table, sorted(fields.items(), key=lambda pair: (isinstance(pair[0], str), str(pair[0]))))
    return table


def _class_of(kind: str) -> type[_native.Value]:
    if kind == "function":
        return Function
    from ._classes import class_of

    return class_of(kind)


def _progress(line: bytes | None, share: float) -> None:
    from ._display import show_progress

    show_progress(line.decode(errors="replace") if line else None, share)


def _show(figure: _native.Value) -> bool:
    from ._display import show_in_notebook

    return show_in_notebook(figure)


def _follow(f: object) -> object:
    from ._watch import take

    return take(f)


def printable(text: str) -> str:
    """Lua's strings may hold bytes that are no UTF-8, which a stream or a notebook would refuse."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _write(is_error: bool, text: str) -> None:
    (sys.stderr if is_error else sys.stdout).write(printable(text))


_pieces: list[bytes] = []


def _warn(piece: bytes, is_continued: int) -> None:
    """Lua's warnings come in pieces. Each is charged to the innermost line outside this package."""
    _pieces.append(piece)
    if is_continued:
        return
    text = b"".join(_pieces).decode(errors="replace")
    _pieces.clear()
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == "rille":
        level, frame = level + 1, frame.f_back
    if not text.startswith("@"):
        warnings.warn(text, RilleWarning, stacklevel=level)


def lua(source: str, *arguments: Any) -> Any:
    """Runs an expression or statements in Lua, where `...` is the arguments and positions count from 1."""
    return call(bridge["run"], source, *arguments)


def _collect(phase: str, facts: dict[str, int]) -> None:
    """A full collection of Python's frees Lua's garbage too, unless that would mean waiting for another thread."""
    if phase == "stop" and facts["generation"] == 2 and _native.is_idle():
        call(bridge["collect"])


require = _native.start(Error, _class_of, _record, _interchange.convert, _warn, _progress)
bridge: dict[str, _native.Value] = call(require, "python")[0]
call(bridge["connect"], _write, _show, _follow)
gc.callbacks.append(_collect)
