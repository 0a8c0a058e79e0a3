"""The GIL, Ctrl-C, several threads, and forks."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rille


def test_threads_get_their_own_answers(device):
    def work(seed):
        for k in range(60):
            x = np.full(50, float(seed + k))
            assert rille.fuse(lambda a: 2 * a + seed)(rille.asarray(x, device=device)).sum() == 50 * (3 * seed + 2 * k)
            assert rille.root(lambda y: y - seed, bracket=[-1, 10])[0] == pytest.approx(seed, abs=1e-9)
            with pytest.raises(rille.Error, match=f"'wrong{seed}'"):
                rille.sum(x, **{f"wrong{seed}": 1})

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    sys.setswitchinterval(interval)


def test_python_runs_during_a_call(tmp_path):
    waiting = 'io.open("started", "w"):close() while not io.open("answered") do end return 1'

    def answer():
        while not (tmp_path / "started").exists():
            pass
        (tmp_path / "answered").touch()

    other = threading.Thread(target=answer)
    other.start()
    assert rille.lua(waiting) == 1
    other.join()


@pytest.mark.parametrize(
    "endless",
    [
        "rille.lua('print(1) while true do pcall(function() while true do end end) end')",
        "rille.sparse.solve(a, b, preconditioner='none', max_iterations=10**7, monitor=lambda k: k < 1 and print(1))",
        "print(1), rille.imaging.dirty(vis, size=2048, pixel=1e-4, method='direct')",
        "rille.sweep({'x': range(10**5)}, lambda p: (p.x or print(1), time.sleep(0.01)) and 1)",
    ],
)
def test_ctrl_c_stops_a_call_and_keeps_the_variables(endless):
    source = f"""import rille, time
rille.use("cpu")
a, b = rille.sparse.reservoir([40, 40, 20], stiff=True)
vis, kept = rille.radio.simulate(antennas=64), rille.ones(3)
try:
    {endless}
except KeyboardInterrupt:
    print("stopped", kept.sum(), rille.root(lambda x: x - 1, bracket=[0, 2])[0])"""
    with subprocess.Popen([sys.executable, "-uc", source], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "1\n"
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.2)
        child.send_signal(signal.SIGINT)
        try:
            assert child.communicate(timeout=60)[0].endswith("stopped 3.0 1.0\n")
        finally:
            child.kill()


def test_a_fork_works_until_rille_has(run_python):
    found = run_python(
        """import os, rille
for _ in range(2):
    if os.fork() == 0:
        try: print(rille.ones(2, device="cpu").sum(), flush=True)
        except rille.Error as refusal: print("spawn" in str(refusal), flush=True)
        os._exit(0)
    os.wait()
    rille.ones(2, device="cpu")"""
    )
    assert found.stdout == "2.0\nTrue\n"


def test_arrays_that_outlive_the_script_end_cleanly(run_python, device):
    found = run_python(
        f"""import numpy, rille, threading
kept = numpy.asarray(rille.ones(3, device="{device}")), rille.asarray(numpy.ones(3)), rille.fuse(lambda x: x)
def forever():
    while True: rille.fuse(lambda x: x + 1)(kept[1])
threading.Thread(target=forever, daemon=True).start()"""
    )
    assert (found.returncode, found.stderr) == (0, "")
