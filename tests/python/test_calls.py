"""Keywords, results, errors, warnings and help."""

import gc
import inspect
import pathlib
import pickle
import pydoc
import subprocess
import sys
import warnings
import weakref

import numpy as np
import pytest

import rille


def test_options_are_keywords_and_results_a_tuple(device):
    counts, edges = rille.histogram([1, 2, 2, 5], bins=[0, 2, 4, 6])
    assert (counts.tolist(), edges.tolist(), counts.device) == ([1, 2, 1], [0, 2, 4, 6], device)
    assert rille.linspace(0, last=1, count=4, endpoint=False).tolist() == [0, 0.25, 0.5, 0.75]
    assert rille.ones((2, 3), dtype=np.float32).dtype == "float32"
    assert rille.zeros(2, dtype=int).dtype == "int64"
    assert rille.sum([1j, 2]) == 2 + 1j
    assert rille.glob("nothing*") == []


def test_options_follow_arguments_that_are_left_out():
    assert "a title" in repr(rille.plot.line([1, 2], title="a title").scatter([1], [2], label="x"))
    vis = rille.radio.simulate(antennas=4)
    referred = rille.gains.solution(vis, rille.full((4, 1, 2), 2j)).reference(polarisations="each")
    np.testing.assert_allclose(referred.gains, 2, atol=1e-12)
    assert vis.with_(object="M87").object == "M87"


@pytest.mark.parametrize(
    "given", [(5,), (2, 5), (0, 1, 0.25), (5, 0, -2), (0, 1, 0.3), (3, 3), (3, 1), (0.1, 0.4, 0.1)]
)
def test_arange_is_numpys(given):
    np.testing.assert_allclose(rille.arange(*given), np.arange(*given), rtol=1e-15)


def test_errors_name_their_cause():
    with pytest.raises(rille.Error, match=r"^sum: unknown option 'axes'; did you mean 'axis'"):
        rille.sum([1], axes=0)
    with pytest.raises(rille.Error, match="given twice"):
        rille.linspace(0, 1, 3, count=3)
    with pytest.raises(rille.Error, match="counts positions from 1"):
        rille.sum([1], axis=3)
    with pytest.raises(TypeError, match="cannot take a set"):
        rille.sum({1})
    with pytest.raises(OverflowError):
        rille.sum([2**70])
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        _ = rille.sparse.nothing
    cycle = []
    cycle.append(cycle)
    with pytest.raises(RecursionError):
        rille.sum(cycle)
    assert rille.sum([1, 2]) == 3


@pytest.mark.parametrize(
    "solve",
    [
        lambda f: rille.root(f, bracket=[0, 1]),
        lambda f: rille.minimize(f, [0.0]),
        lambda f: rille.fit(f, [0.0]),
        lambda f: rille.fuse(f)(rille.ones(2)),
        lambda f: rille.sparse.solve(f, [1, 2]),
        lambda f: rille.thermal.integrator(f)(k=1, T=1),
    ],
)
def test_a_callbacks_exception_comes_out_as_it_is(solve):
    own = KeyError("mine")

    def fail(*_):
        raise own

    with pytest.raises(KeyError) as caught:
        solve(fail)
    assert caught.value is own


def test_warnings_are_pythons_and_name_the_callers_line():
    a, b = rille.sparse.reservoir([6, 6, 2])
    with pytest.warns(rille.RilleWarning, match="did not converge") as heard:
        _, info = rille.sparse.solve(a, b, max_iterations=1)
    assert (len(heard), heard[0].filename, info.converged) == (1, __file__, False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(rille.RilleWarning):
            rille.sparse.solve(a, b, max_iterations=1)
        assert not rille.sparse.solve(a, b, max_iterations=1, quiet=True)[1].converged


def test_parameters_come_in_the_form_of_the_start():
    assert rille.minimize(lambda p: (p[0] - 1) ** 2 + (p[1] + 2) ** 2, [0, 0])[0] == pytest.approx([1, -2], abs=1e-5)
    t = np.linspace(0, 5, 50)
    best, info = rille.fit(lambda p: p.a * np.exp(-t / p.tau) - 3 * np.exp(-t / 2), {"a": 1, "tau": 1})
    assert best == pytest.approx({"a": 3, "tau": 2}) and info.converged


def all_functions():
    for module in [rille, *(m for m in map(vars(rille).get, dir(rille)) if inspect.ismodule(m))]:
        yield from (f for name in dir(module) if inspect.isfunction(f := getattr(module, name)))


def test_every_function_of_luas_is_here_with_its_help():
    here = {f"{f.__module__}.{f.__name__}" for f in all_functions() if f.__doc__ and inspect.signature(f)}
    entries = 'local names = {} for name in pairs(require("rille.help.catalogue").manual().entries) do '
    for name in rille.lua(entries + "names[#names + 1] = name end return names"):
        owner, _, method = name.partition(":")
        if method:
            assert getattr(getattr(rille, owner), method + "_" * (method in ("with", "continue"))).__doc__
        else:
            assert name in here
    page = pydoc.render_doc(rille.sparse.solve, renderer=pydoc.plaintext)
    assert "preconditioner=" in page and "info:" in page
    assert "default 0" in rille.concatenate.__doc__
    assert "triplets" in pydoc.render_doc(rille.SparseMatrix, renderer=pydoc.plaintext)
    assert "ILU0" in rille.sparse.__doc__


def test_the_stubs_let_mypy_find_a_mistake():
    pytest.importorskip("mypy")
    pathlib.Path("use.py").write_text(
        "import rille\n"
        "x, info = rille.sparse.solve([], [], method='cg')\n"
        "count: int = (x + 1)[0].sum(axis=0).size\n"
        "done: bool = info.converged\n"
        "rille.sparse.solve([], [], metod='cg')\n"
        "rille.sparse.solve([], [], method='gc')\n"
        "text: str = info.iterations\n"
    )
    home = str(pathlib.Path(rille.__file__).parent.parent)
    command = [sys.executable, "-m", "mypy", "--cache-dir=cache", "use.py"]
    found = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": home}).stdout
    assert [line.split(" error")[0] for line in found.splitlines() if " error:" in line] == [
        f"use.py:{line}:" for line in (5, 6, 7)
    ], found


def test_objects_close_print_and_keep_their_fields():
    with rille.sparse.from_dense(rille.eye(2)) as a:
        a.values *= 3
        assert (a @ [1, 2]).tolist() == [3, 6]
        with pytest.raises(AttributeError):
            a.block = 2
    assert repr(a) == "freed sparse matrix"
    assert pickle.loads(pickle.dumps(rille.arange(3))).tolist() == [0, 1, 2]


def test_a_function_is_let_go_with_its_object():
    def f(x):
        return x

    fused, watcher = rille.fuse(f), weakref.ref(f)
    del f
    gc.collect()
    assert fused(2) == 2 and watcher()
    del fused
    gc.collect()
    assert not watcher()


def test_importing_loads_no_numpy(run_python):
    assert run_python("import rille, sys; print('numpy' in sys.modules, rille.sum([1, 2]))").stdout == "False 3.0\n"


def test_missing_libraries_are_all_named(run_python, tmp_path):
    package = pathlib.Path(rille.__file__).parent
    (tmp_path / "rille").mkdir()
    for source in package.glob("*.py"):
        (tmp_path / "rille" / source.name).write_bytes(source.read_bytes())
    native = (
        (package / "_native.abi3.so").read_bytes().replace(b"liblua5", b"libnot5").replace(b"rille_io.", b"rille_no.")
    )
    (tmp_path / "rille/_native.abi3.so").write_bytes(native)
    message = run_python("import rille").stderr.splitlines()[-1]
    assert "needs system libraries" in message and "libnot5" in message and "librille_no" in message
