"""What Rille's objects need beyond their description, to behave as Python's do."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self

from . import _display, _interchange
from ._errors import Error
from ._lua import Table, bridge
from ._native import Buffer, Value, call, swap, to_dlpack

_rille: Any = sys.modules["rille"]
_NUMPY_NAMES = {"absolute": "abs", "conjugate": "conj", "true_divide": "divide", "mod": "remainder", "fabs": "abs"}
_NUMPY_NAMES |= {"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"}
_NUMPY_NAMES |= {"equal": "eq", "not_equal": "ne", "rint": "round"}


class Object(Value):
    __slots__ = ()
    __array_priority__ = 1000  # so that NumPy leaves `numpy_array + x` to x

    def __repr__(self) -> str:
        return str(call(bridge["text"], self))

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied; save it, or use its own methods")

    def __bool__(self) -> bool:
        return True

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _in_place(name: str) -> Callable[[Any, Any], Any]:
    def update(self: Any, other: Any) -> Any:
        result = getattr(self, name)(other)
        if self.ndim == 0 and isinstance(self, Traced):  # it stands for a number, which nothing changes
            return result
        if result.dtype.kind != self.dtype.kind:
            raise TypeError(f"a result of {result.dtype} does not fit in an array of {self.dtype}")
        self._become(result)
        return self

    return update


class Elements(Object):
    """An array, or a traced value."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    __iadd__, __isub__, __imul__ = _in_place("__add__"), _in_place("__sub__"), _in_place("__mul__")
    __itruediv__, __ifloordiv__, __imod__ = _in_place("__truediv__"), _in_place("__floordiv__"), _in_place("__mod__")
    __ipow__, __iand__, __ior__ = _in_place("__pow__"), _in_place("__and__"), _in_place("__or__")
    __ixor__, __ilshift__, __irshift__ = _in_place("__xor__"), _in_place("__lshift__"), _in_place("__rshift__")

    def __lt__(self, other: Any) -> Any:
        return _rille.lt(self, other)

    def __le__(self, other: Any) -> Any:
        return _rille.le(self, other)

    def __gt__(self, other: Any) -> Any:
        return _rille.gt(self, other)

    def __ge__(self, other: Any) -> Any:
        return _rille.ge(self, other)

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else _rille.eq(self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else _rille.ne(self, other)

    def __abs__(self) -> Any:
        return _rille.abs(self)

    def __pos__(self) -> Self:
        return self


class Traced(Elements):
    """It stands for every element at once, so nothing that needs one value of it may succeed."""

    __slots__ = ()

    def _become(self, result: Any) -> None:
        """Every name for this value sees the change, as it would for an array."""
        swap(self, result.astype(self.dtype))

    def _refuse(self, cause: str) -> NoReturn:
        call(bridge["refuse_branch"], cause)
        raise Error(cause)

    def __bool__(self) -> NoReturn:
        self._refuse(
            "the function branches on a traced value, with if, and, or, not, in, min or max; write "
            "rille.where(x > 0, a, b), & and |, or rille.maximum"
        )

    def __float__(self) -> NoReturn:
        self._refuse("a traced value is no single number; write rille.sin for math.sin, and so on")

    __int__ = __index__ = __complex__ = __float__

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self._refuse("a traced value is no array; use Rille's element-wise functions on it")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        own = getattr(_rille, _NUMPY_NAMES.get(ufunc.__name__, ufunc.__name__), None)
        return own(*operands) if own and method == "__call__" and not options else NotImplemented

    def __array_function__(self, function: Any, _: object, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
        is_known = function.__name__ in ("where", "clip", "real", "imag", "angle", "interp") and not options
        return getattr(_rille, function.__name__)(*operands) if is_known else NotImplemented


def _as_index_error(failure: Error) -> Exception:
    text = str(failure)
    if "is not a position on axis" in text:  # the engine's message, whose axes count from 1
        return IndexError(re.sub(r"(?<=axis )\d+", lambda axis: str(int(axis[0]) - 1), text.partition(": ")[2]))
    return IndexError(text.removeprefix("index: ")) if text.startswith("index: ") else failure


def _for_numpy(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_for_numpy, value))
    return value.__array__() if isinstance(value, Array) else value


class Array(Elements, Buffer):
    """Elements of one type on a device, in row-major order. Indexing and operators are as NumPy's."""

    __slots__ = ()

    def __repr__(self) -> str:
        text = super().__repr__().translate({ord("{"): "[", ord("}"): "]"})
        return text.replace("true", "True").replace("false", "False")

    def _become(self, result: Any) -> None:
        self[...] = result

    def __array_function__(self, function: Any, _: object, operands: Any, options: dict[str, Any]) -> Any:
        """NumPy's functions get NumPy's arrays, and never call the methods here that share their names."""
        return function(*_for_numpy(operands), **{name: _for_numpy(value) for name, value in options.items()})

    def __getitem__(self, key: Any) -> Any:
        try:
            return call(bridge["get"], self, *key) if isinstance(key, tuple) else call(bridge["get"], self, key)
        except Error as failure:
            raise _as_index_error(failure) from None

    def __setitem__(self, key: Any, value: Any) -> None:
        try:
            call(bridge["set"], self, value, *(key if isinstance(key, tuple) else (key,)))
        except Error as failure:
            raise _as_index_error(failure) from None

    def __iter__(self) -> Iterator[Any]:
        return (row for _, row in self.rows())

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError("an array is neither true nor false; use a.any() or a.all(), and & or | between masks")
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __matmul__(self, other: Any) -> Any:
        return _rille.linalg.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _rille.linalg.matmul(other, self)

    @property
    def T(self) -> Any:
        """A view with the axes reversed."""
        return self.transpose()

    def tolist(self) -> Any:
        """The elements as nested lists."""
        return self.totable() if self.size else self.__array__().tolist()

    def __reduce__(self) -> Any:
        return _interchange.restore, (self.__array__(copy=True), self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """What comes from a GPU is a copy, and is read-only unless one was asked for, lest a write be lost."""
        import numpy

        is_fetched = self.device != "cpu"
        if is_fetched and copy is False:
            raise ValueError('the array is on a GPU, so NumPy needs a copy; use a.to("cpu")')
        result = numpy.asarray(memoryview(self.to("cpu")), dtype)
        if is_fetched and not copy:
            result.flags.writeable = False
        return result.copy() if copy and not is_fetched else result

    def __dlpack_device__(self) -> tuple[int, int]:
        return _interchange.dlpack_device(self.device)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        """The array's work has ended when this returns, so it is ready for any stream."""
        is_moved = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if is_moved and copy is False:
            raise BufferError("the array is on another device, and would have to be copied")
        moved = self.to(_interchange.device_named(dl_device)) if is_moved else self
        return to_dlpack(moved.copy() if copy and not is_moved else moved)


def _is_number(key: Any) -> bool:
    return not isinstance(key, slice) and not hasattr(key, "__len__")


def _positions(key: Any, length: int) -> Any:
    if not isinstance(key, slice):
        return key
    return None if key == slice(None) else _rille.arange(*key.indices(length), dtype="int64", device="cpu")


class SparseMatrix(Object):
    __slots__ = ()

    def __matmul__(self, x: Any) -> Any:
        product = self.__mul__(x)
        is_column = getattr(x, "shape", None) == (self.shape[1], 1) and not isinstance(product, SparseMatrix)
        return product.reshape((-1, 1)) if is_column else product

    def __rmatmul__(self, other: Any) -> Any:
        return self.__rmul__(other)

    @property
    def T(self) -> Any:
        """The transpose, as a new matrix."""
        return self.transpose()

    def __getitem__(self, key: Any) -> Any:
        """A submatrix. Two lists are refused, since SciPy would pair their entries."""
        keys = key if isinstance(key, tuple) else (key, slice(None))
        if len(keys) != 2 or not any(isinstance(own, slice) for own in keys) or any(map(_is_number, keys)):
            raise IndexError("give two slices, or a slice and a list; for two lists, use A.submatrix(rows, columns)")
        return self.submatrix(*map(_positions, keys, self.shape))

    def to_scipy(self) -> Any:
        """A copy as SciPy's csr_array, or as its bsr_array if the blocks are larger than 1."""
        return _interchange.to_scipy(self)


class Solver(Object):
    __slots__ = ()

    def as_operator(self, action: str = "solve") -> Any:
        """SciPy's LinearOperator for one of the methods "solve" (the inverse), "precondition" and "multiply"."""
        return _interchange.linear_operator(self, action)


class Figure(Object):
    __slots__ = ()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _display.figure_as_png(self)


class Results(Object):
    __slots__ = ()

    def __getitem__(self, position: int) -> Table:
        row: Table = call(bridge["index"], self, range(1, self.__len__() + 1)[position])
        return row

    def __iter__(self) -> Iterator[Table]:
        return (row for _, row in self.rows())

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each point: its parameters, its results, and how it went."""
        return _interchange.frame_of_rows(self, [*self.parameters, *self.names])

    def _repr_html_(self) -> str | None:
        return _display.value_as_html(self)


BASES: dict[str, type[Object]] = {"array": Array, "traced": Traced, "sparse_matrix": SparseMatrix}
BASES |= {"solver": Solver, "figure": Figure, "results": Results}
