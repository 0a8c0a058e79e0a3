"""python scripts/bench/python_calls.py [DEVICE]

Times calls from Python beside the same calls from Lua, in one process, and the package's import.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable

import rille

TIMER = """local f = load("local a, loop = ... return function() return " .. select(3, ...) .. " end")(...)
local best = math.huge
for _ = 1, 7 do best = math.min(best, (rille.time(function() for _ = 1, 1000 do f() end end, { runs = 1 }))) end
return best / 1000, f()"""

rille.use(sys.argv[1] if len(sys.argv) > 1 else "cpu")
a = rille.ones(1000)
loop = rille.thermal.integrator(
    lambda q, q0, k, p: 1 / (q0**2 + q**2 + p.m2) ** 3, x_extent=1, radial=32, frequencies=16
)
lua_loop = rille.lua(
    "rille.thermal.integrator(function(q, q0, k, p) return 1 / (q0 ^ 2 + q ^ 2 + p.m2) ^ 3 end,"
    "{ x_extent = 1, radial = 32, frequencies = 16 })"
)
CALLS: dict[str, Callable[[], object]] = {
    "a + a": lambda: a + a,
    "a:sum()": lambda: a.sum(),
    "a:sum { axis = 1 }": lambda: a.sum(axis=0),
    "a[{ { 2, 9 } }]": lambda: a[1:9],
    "loop { k = 1, T = 0.1, m2 = 1 }": lambda: loop(k=1, T=0.1, m2=1),
}

for text, own in CALLS.items():
    in_lua, expected, *_ = rille.lua(TIMER, a, lua_loop, text)
    found = own()
    if not rille.all(rille.isclose(found[0] if isinstance(found, tuple) else found, expected)):
        sys.exit(f"{text} gives another answer in Python")
    in_python = min(timeit.repeat(own, number=1000, repeat=7)) / 1000
    print(f"{text:34}{in_python * 1e6:7.1f} us, and {in_lua * 1e6:7.1f} us in Lua")

IMPORT = "import time; start = time.perf_counter(); import rille; print(time.perf_counter() - start)"
seconds = sorted(float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5))
print(f"{'import rille':34}{seconds[2] * 1e3:7.1f} ms")
