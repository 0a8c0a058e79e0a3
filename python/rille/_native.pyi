"""The bridge to Lua, written in C."""

from collections.abc import Callable
from typing import Any

class Value:
    """A Lua value that Python holds."""

class Buffer(Value):
    """One that is an array, with the buffer protocol."""

    def __buffer__(self, flags: int, /) -> memoryview: ...

def start(
    error: type[Exception],
    class_of: Callable[[str], type[Value]],
    record: Callable[[dict[Any, Any]], object],
    convert: Callable[[Any], object],
    warn: Callable[[bytes, int], None],
    progress: Callable[[bytes | None, float], None],
    /,
) -> Value:
    """Loads Rille, and gives Lua's `require`."""

def call(function: Value, /, *arguments: object) -> Any: ...
def is_idle() -> bool: ...
def swap(first: Value, second: Value, /) -> None: ...
def to_dlpack(array: Value, /) -> object: ...
def from_dlpack(capsule: object, device: str, /) -> Any: ...
def stream_of(device: str, /) -> int: ...
