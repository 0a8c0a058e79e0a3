"""Rille, a scientific workbench for GPUs and CPUs.

These are the functions of Rille's Lua interface. Options are keywords, positions count from 0, and several results
are a tuple. Arrays of NumPy, CuPy, PyTorch and JAX are taken as they are, with no copy.
"""

from . import _libraries

_libraries.load()

from . import _modules  # noqa: E402
from ._errors import Error as Error  # noqa: E402
from ._errors import RilleWarning as RilleWarning  # noqa: E402
from ._interchange import asarray as asarray  # noqa: E402
from ._lua import Table as Table  # noqa: E402
from ._lua import lua as lua  # noqa: E402

from_dlpack = asarray
_modules.install(globals())
