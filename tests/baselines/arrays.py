"""Baselines for the array benchmarks: PyTorch and CuPy on the GPU, and NumPy on the CPU.

Give benchmark names as arguments. Each line printed is "name rival seconds", and a rival that is
not installed prints nothing. One that fails, or whose answer is wrong, ends the program with an error.
"""

import importlib.util
import math
import statistics
import subprocess
import sys
import time
from typing import Any

LARGE = 1 << 28
LARGE_ON_CPU = 1 << 24


def per_call(function, calls, sync):
    """The median of five passes, after one call to warm up."""
    function()
    sync()
    passes = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            function()
        sync()
        passes.append((time.perf_counter() - start) / calls)
    return statistics.median(passes)


def expression(module):
    return lambda a, b, c: a * b + module.exp(-c * c) * 0.5


def require_close(found: float, exact: float) -> None:
    if not abs(found - exact) <= 1e-4 * abs(exact):
        sys.exit(f"the answer is {found}, not {exact}")


def check_answer(name: str, result: Any, a: Any, b: Any, c: Any) -> None:
    """Compares the last element with the formula, or a sum with one in float64."""
    if "sum" in name:
        wide = a.double() if hasattr(a, "double") else a.astype("float64")
        require_close(float(result), float(wide.sum()))
        return
    x, y, z = float(a[-1]), float(b[-1]), float(c[-1])
    require_close(float(result[-1]), expression(math)(x, y, z) if "fused" in name else x + y)
    if not math.isfinite(float(result.sum())):
        sys.exit("the answer is not finite")


def on_gpu(module, name):
    if module.__name__ == "cupy":
        sync = module.cuda.Device().synchronize
        draw = lambda count: module.random.random(count, dtype=module.float32)
        fused = module.fuse(kernel_name="fused")(expression(module))
    else:
        sync = module.cuda.synchronize
        draw = lambda count: module.rand(count, device="cuda")
        fused = expression(module)
    small = name == "array.small_add"
    a, b, c = (draw(1000 if small else LARGE) for _ in range(3))
    work = {
        "array.sum": lambda: a.sum(),
        "array.sum_to_host": lambda: float(a.sum()),
        "array.fused": lambda: fused(a, b, c),
    }.get(name, lambda: a + b)
    check_answer(name, work(), a, b, c)
    return per_call(work, 20000 if small else 10, sync)


def on_cpu(numpy, name):
    a, b, c = numpy.random.default_rng(1).random((3, LARGE_ON_CPU), dtype=numpy.float32)
    check_answer(name, expression(numpy)(a, b, c), a, b, c)
    return per_call(lambda: expression(numpy)(a, b, c), 3, lambda: None)


def start_up(*_):
    command = [sys.executable, "-c", "import cupy as c; print(c.ones(9).sum())"]
    require_close(float(subprocess.check_output(command)), 9)
    return per_call(lambda: subprocess.run(command, capture_output=True, check=True), 1, lambda: None)


BENCHMARKS = {
    "array.small_add": (on_gpu, ["torch"]),
    "array.add": (on_gpu, ["torch", "cupy"]),
    "array.sum": (on_gpu, ["torch", "cupy"]),
    "array.sum_to_host": (on_gpu, ["torch", "cupy"]),
    "array.fused": (on_gpu, ["torch", "cupy"]),
    "array.fused_cpu": (on_cpu, ["numpy"]),
    "start.cuda": (start_up, ["cupy"]),
}

for benchmark in sys.argv[1:]:
    measure, rivals = BENCHMARKS[benchmark]
    for rival in rivals:
        if importlib.util.find_spec(rival):
            print(benchmark, rival, measure(importlib.import_module(rival), benchmark), flush=True)
