"""The few functions that must differ in Python, since there they would mislead or could not work."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

from . import _interchange, _watch
from ._errors import Error
from ._lua import Table, bridge
from ._native import Value, call

Function = Callable[..., Any]


def _arange(original: Function, start: Any, stop: Any = None, step: Any = 1, **options: Any) -> Any:
    """Values from `start` in equal steps, up to but without `stop`, as in NumPy. `arange(n)` is 0 to n - 1."""
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0 or not all(map(math.isfinite, (start, stop, step))):
        return original(start, stop, step, **options)  # for its message
    is_whole = all(isinstance(number, int) for number in (start, stop, step))
    count = len(range(start, stop, step)) if is_whole else max(math.ceil((stop - start) / step), 0)
    return original(start, start + count * step, step, **options)[:count]


def _load(original: Function, path: Any, **options: Any) -> Any:
    """Columns come in the file's order."""
    found = original(path, **options)
    if isinstance(found, tuple) and isinstance(found[0], Table) and isinstance(found[1].get("columns"), list):
        for name in found[1]["columns"]:
            if name in found[0]:
                found[0][name] = dict.pop(found[0], name)
    return found


def _save(original: Function, path: Any, content: Any, **options: Any) -> None:
    """A table of text keeps the order of a dictionary's or a DataFrame's columns."""
    has_columns = isinstance(content, dict) or hasattr(content, "columns")
    if has_columns and str(path).lower().endswith((".csv", ".tsv", ".csv.gz")):
        options.setdefault("columns", [str(name) for name in content])
    original(path, content, **options)


def _put(original: Function, a: Any, *others: Any, **options: Any) -> Any:
    """An array of NumPy's must be one whose memory Rille can share."""
    return original(_interchange.for_writing(a), *others, **options)


def _into(original: Function, fused: Any, out: Any, *arguments: Any) -> Any:
    """An array of NumPy's must be one whose memory Rille can share."""
    targets = out if isinstance(out, list | tuple) else [out]
    return original(fused, [_interchange.for_writing(target) for target in targets], *arguments)


def _replace_values(original: Function, owner: Any, values: Any = None, **options: Any) -> Any:
    """Give SciPy's matrix itself, whose `data` may be in another order than Rille's, or `rille.asarray(values)`."""
    if _interchange.is_a(values, "numpy", "ndarray"):
        raise Error(f"{original.__name__}: NumPy's values are refused. {_replace_values.__doc__}")
    if original.__name__ == "with_" and hasattr(values, "tocsr"):
        return _interchange.asarray(values, device=owner.context)
    return original(owner, values, **options)


def _sort(original: Function, *_: Any, **__: Any) -> Any:
    """It is refused, since NumPy's method sorts in place, and Rille's not. `rille.sort(a)` gives a sorted copy."""
    raise TypeError(_sort.__doc__)


def _nonzero(original: Function, a: Any) -> Any:
    """The result is a tuple for one axis too."""
    found = original(a)
    return found if isinstance(found, tuple) else (found,)


def _takes_seed(f: Function) -> bool:
    """A default value is not replaced by the seed, unless it has that name."""
    others = list(inspect.signature(f).parameters.values())[1:2]
    return any(p.name == "seed" or p.default is p.empty and p.kind <= p.VAR_POSITIONAL for p in others)


def _sweep(original: Function, points: Any, f: Any, **options: Any) -> Any:
    """A Python function runs in this process. Rille cannot see all that it reaches, so a store needs `depends`."""
    if hasattr(points, "columns"):
        points = points.to_dict("records")
    if isinstance(f, Value) or not callable(f):
        return original(points, f, **options)
    if options.get("timeout") is not None:
        raise Error("sweep: 'timeout' needs a worker, which cannot run a Python function")
    if options.get("store") is not None:
        if options.get("depends") is None:
            raise Error(
                "sweep: Rille cannot see what a Python function reaches, so stored points could be stale; give "
                "`depends` with every value that they depend on"
            )
        options["depends"] = [options["depends"], _watch.digest(f)]
    count = 2 if _takes_seed(f) else 1

    def point(*given: Any) -> Any:
        values = f(*given[:count])
        if isinstance(values, tuple):
            raise TypeError("a point's values need names, so return them in a dict")
        return values

    return call(bridge["sweep"], vars(original)["_account"].target, options, points, point)


def _help(original: Function, subject: Any = None) -> None:
    """For a function or a class this is Python's own help."""
    if inspect.isfunction(subject) or inspect.isclass(subject) or inspect.ismodule(subject):
        help(subject)
    else:
        original(subject)


_REPLACEMENTS: dict[str, Function] = {"arange": _arange, "load": _load, "save": _save, "sweep": _sweep, "help": _help}
_REPLACEMENTS |= {"put": _put, "Array.put": _put, "Fused.into": _into, "nonzero": _nonzero, "Array.nonzero": _nonzero}
_REPLACEMENTS |= {"Solver.update": _replace_values, "SparseMatrix.with_": _replace_values, "Array.sort": _sort}


def adjust(original: Function) -> Function:
    replacement = _REPLACEMENTS.get(original.__qualname__)
    if replacement is None:
        return original

    @functools.wraps(original)
    def adjusted(*arguments: Any, **keywords: Any) -> Any:
        return replacement(original, *arguments, **keywords)

    if replacement is _arange:
        adjusted.__doc__ = f"{_arange.__doc__}\n\nOptions: dtype (default float64) and device."
        vars(adjusted)["__signature__"] = inspect.signature(functools.partial(_arange, original))
        del vars(adjusted)["_account"]
    else:
        adjusted.__doc__ = f"{original.__doc__}\n\nIn Python: {replacement.__doc__}"
    return adjusted
