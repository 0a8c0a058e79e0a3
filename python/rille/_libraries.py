"""Loading the compiled part, and naming the system's libraries that it lacks."""

import importlib
import os


def load() -> None:
    try:
        importlib.import_module("rille._native")
    except ImportError as cause:
        missing = _missing()
        if not missing:
            raise
        raise ImportError(
            f"Rille needs system libraries that are not installed: {', '.join(missing)}. Install their packages, "
            "which the manual's page on Python lists, or add their folder to LD_LIBRARY_PATH"
        ) from cause


def _missing() -> list[str]:
    """The loader itself names only the first."""
    import subprocess

    native = os.path.join(os.path.dirname(__file__), "_native.abi3.so")
    report = subprocess.run(["ldd", native], capture_output=True, text=True, check=False).stdout
    return sorted({line.split()[0] for line in report.splitlines() if "not found" in line and "=>" in line})
