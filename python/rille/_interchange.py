"""The values of other libraries on their way into Rille, and Rille's on their way to them."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._errors import Error

_rille: Any = sys.modules["rille"]
_DL_CPU, _DL_CUDA, _DL_PINNED, _DL_MANAGED = 1, 2, 3, 13
_LARGEST_BLOCK = 12  # RILLE_SPARSE_MAX_BLOCK
_WIDER = {"i1": "i4", "i2": "i4", "u2": "i4", "u4": "i8", "u8": "i8", "f2": "f4"}  # for the types that Rille lacks


def device_named(place: tuple[int, int]) -> str:
    if place[0] not in (_DL_CPU, _DL_CUDA, _DL_PINNED, _DL_MANAGED):
        raise Error(f"Rille cannot reach DLPack's device of type {int(place[0])}")
    return "cpu" if place[0] in (_DL_CPU, _DL_PINNED) else f"cuda:{place[1]}"


def dlpack_device(name: str) -> tuple[int, int]:
    return (_DL_CPU, 0) if name == "cpu" else (_DL_CUDA, int(name.partition(":")[2]))


def _borrow(tensor: Any) -> Any:
    """The owner makes Rille's stream wait for the work that it has queued."""
    device = device_named(tensor.__dlpack_device__())
    if device == "cpu":
        return _native.from_dlpack(tensor.__dlpack__(), device)
    return _native.from_dlpack(tensor.__dlpack__(stream=_native.stream_of(device)), device)


def _from_numpy(given: Any) -> Any:
    """Rille's arrays can all be written, so one that cannot is copied. So is one that Rille could not read."""
    import numpy

    if numpy.ma.is_masked(given):
        raise Error("a masked array would lose its mask; give a.filled(numpy.nan), or a.data and a.mask")
    a = numpy.asarray(given)
    if a.dtype.kind in "OUST":
        return a.tolist()
    if a.dtype.kind not in "biufc" or a.dtype.char in "gG":
        raise Error(f"Rille has no type for NumPy's {a.dtype}; convert it with astype")
    if a.dtype == numpy.uint64 and a.size and a.max() >= 2**63:
        raise Error(f"int64, Rille's widest integer, cannot hold {a.max()}")
    dtype = numpy.dtype(_WIDER.get(a.dtype.str[1:], a.dtype.str[1:]))
    is_aligned = all(offset % dtype.itemsize == 0 for offset in (a.ctypes.data, *a.strides))
    return _borrow(a if a.dtype == dtype and a.flags.writeable and is_aligned else a.astype(dtype))


def _from_scipy(matrix: Any) -> Any:
    """It is copied, since a matrix's pattern must not change."""
    has_blocks = matrix.format == "bsr" and matrix.blocksize[0] == matrix.blocksize[1] <= _LARGEST_BLOCK
    own = matrix.copy() if has_blocks else matrix.tocsr(copy=True)
    own.sum_duplicates()
    block = own.blocksize[0] if has_blocks else 1
    return _rille.sparse.bsr(ptr=own.indptr, col=own.indices, values=own.data, shape=own.shape, block=block)


def _column(series: Any) -> Any:
    """Gaps are NaN among numbers, and empty among text."""
    if series.dtype.kind in "biuf" and series.hasnans:
        return series.to_numpy("float64", na_value=float("nan"))
    if series.dtype.kind in "OUST":
        return series.astype(object).where(series.notna(), "").tolist()
    return series.to_numpy()


class WithArity:
    """Rille may pass more arguments than a function wants, as it does in Lua."""

    def __init__(self, f: Callable[..., Any], count: int) -> None:
        self.f, self.count = f, count

    def __call__(self, *arguments: Any) -> Any:
        return self.f(*arguments[: self.count])


def _with_own_arity(f: Callable[..., Any]) -> Callable[..., Any]:
    code = getattr(f, "__code__", None)
    if code is None or code.co_flags & 4:  # it takes *arguments
        return f
    count = code.co_argcount - hasattr(f, "__self__")
    return WithArity(f, count)


def is_a(value: object, module: str, *names: str) -> bool:
    """Without importing it: if the module is not loaded, no value is of its types."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, operator.attrgetter(*names)(library))


def convert(value: Any) -> object:
    """Something that the bridge knows: a number, a text, a list, a dictionary, a function, or a value of Lua's."""
    numpy = sys.modules.get("numpy")
    if numpy and type(value) is numpy.ndarray and value.dtype.char in "?BilfdFD":
        try:
            return _native.from_dlpack(value.__dlpack__(), "cpu")
        except (Error, BufferError):  # it is read-only, unaligned or byte-swapped
            return _from_numpy(value)
    if is_a(value, "numpy", "ndarray"):
        return _from_numpy(value)
    if is_a(value, "numpy", "number", "bool_"):
        return complex(value) if value.dtype.kind == "c" else float(value) if value.dtype.kind == "f" else value.item()
    if isinstance(value, type) and value in (bool, int, float, complex):
        return {bool: "bool", int: "int64", float: "float64", complex: "complex128"}[value]
    if is_a(value, "numpy", "dtype") or isinstance(value, type) and value.__module__ == "numpy":
        return str(sys.modules["numpy"].dtype(value))
    if hasattr(value, "__dlpack__"):
        return _borrow(value)
    if is_a(value, "scipy.sparse", "sparray", "spmatrix"):
        return _from_scipy(value)
    if is_a(value, "scipy.sparse.linalg", "LinearOperator"):
        return lambda x: _rille.asarray(value.matvec(x.__array__()), device=x.device)
    if is_a(value, "pandas", "DataFrame"):
        return {str(name): _column(series) for name, series in value.items()}
    if is_a(value, "pandas", "Series", "Index"):
        return _column(value)
    return _convert_plain(value)


def _convert_plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if callable(value):
        return _with_own_arity(value)
    if hasattr(value, "__array__"):
        return _from_numpy(value)
    try:
        return _from_numpy(memoryview(value))
    except TypeError:
        raise TypeError(f"Rille cannot take a {type(value).__name__}") from None


def asarray(values: Any, *, dtype: Any = None, device: Any = None) -> Any:
    """Rille's array for any other, in the same memory unless `dtype` or `device` asks for a change.

    A list gives a new array, and a sparse matrix of SciPy's gives Rille's.
    """
    values = values.to_numpy() if is_a(values, "pandas", "DataFrame") else values
    own = values if isinstance(values, _native.Value | list | tuple | int | float | complex) else convert(values)
    if not isinstance(own, _native.Value):
        return _rille.array(own, dtype=dtype, device=device)
    found: Any = own
    found = found if device is None else found.to(device)
    return found if dtype is None or found.dtype == dtype else found.astype(dtype)


def for_writing(target: Any) -> Any:
    """What is written into a copy would be lost."""
    own = asarray(target)
    if not isinstance(target, _native.Value) and own.device == "cpu" and own.size:
        import numpy

        if not numpy.may_share_memory(own.__array__(), target):
            raise Error("Rille cannot write into that; give a writable array of one of its own types")
    return own


def restore(values: Any, device: str) -> Any:
    """An array from a pickle. One from a GPU that this machine lacks is on the CPU."""
    return asarray(values, device=device if any(own.name == device for own in _rille.devices()) else "cpu")


def to_scipy(matrix: Any) -> Any:
    import scipy.sparse

    values, col, ptr = (part.__array__(copy=True) for part in (matrix.values, matrix.col, matrix.ptr))
    if matrix.block == 1:
        return scipy.sparse.csr_array((values.reshape(-1), col, ptr), shape=matrix.shape)
    return scipy.sparse.bsr_array((values, col, ptr), shape=matrix.shape)


def linear_operator(solver: Any, action: str) -> Any:
    import scipy.sparse.linalg

    if action not in ("solve", "precondition", "multiply"):
        raise Error(f"as_operator: unknown action '{action}' (choose from solve, precondition, multiply)")

    def apply(x: Any) -> Any:
        result = getattr(solver, action)(asarray(x.reshape(-1), dtype=solver.dtype, device=solver.context))
        return (result[0] if action == "solve" else result).__array__(copy=True)

    return scipy.sparse.linalg.LinearOperator((solver.size, solver.size), apply, dtype=solver.dtype)


def _cells(column: Any) -> Any:
    if not isinstance(column, _native.Buffer):
        return column
    values = column.__array__(copy=True)  # type: ignore[attr-defined]
    return values if values.ndim == 1 else list(values)


def data_frame(columns: dict[Any, Any]) -> Any:
    import pandas

    return pandas.DataFrame({name: _cells(column) for name, column in dict.items(columns)})


def frame_of_rows(rows: Iterable[dict[str, Any]], leading: Sequence[str]) -> Any:
    import pandas

    def plain(cell: Any) -> Any:
        return cell.__array__(copy=True) if hasattr(cell, "__dlpack__") else cell

    records = [{name: plain(cell) for name, cell in dict.items(row)} for row in rows]
    frame = pandas.DataFrame(records)
    for name in frame.columns:  # floats, with NaN for a point that failed, would round long integers
        cells = [record.get(name) for record in records]
        if {type(cell) for cell in cells} == {int, type(None)}:
            frame[name] = pandas.array(cells, dtype="Int64")
    return frame.reindex(columns=[*leading, *(name for name in frame.columns if name not in leading)])
