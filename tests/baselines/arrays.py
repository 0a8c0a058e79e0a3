"""Baselines for the array benchmarks: PyTorch and CuPy on the GPU, and NumPy on the CPU.

Give benchmark names as arguments. Each line printed is "name rival seconds", and a rival that is
not installed prints nothing.
"""

import importlib
import statistics
import subprocess
import sys
import time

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
    }
    return per_call(work.get(name, lambda: a + b), 20000 if small else 10, sync)


def on_cpu(numpy, _):
    a, b, c = numpy.random.default_rng(1).random((3, LARGE_ON_CPU), dtype=numpy.float32)
    return per_call(lambda: expression(numpy)(a, b, c), 3, lambda: None)


def start_up(*_):
    command = [sys.executable, "-c", "import cupy as c; print(c.ones(9).sum())"]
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
        try:
            library = importlib.import_module(rival)
        except ImportError:
            continue
        print(benchmark, rival, measure(library, benchmark), flush=True)
