"""Indexing and arithmetic against NumPy's, and memory that is shared with other libraries."""

import array
import gc
import random
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.sparse.linalg

import rille

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128"]


def random_key(draw, shape):
    def bound(length):
        return draw.choice([None, draw.randint(-length - 2, length + 2)])

    def entry(length):
        return draw.choice(
            [
                draw.randrange(-length, length),
                slice(bound(length), bound(length), draw.choice([None, 1, 2, -1, -3])),
                slice(None),
                [draw.randrange(-length, length) for _ in range(2)],
                np.array([draw.randrange(length) for _ in range(2)]),
                np.arange(length) < 2,
            ]
        )

    key = [entry(length) for length in shape]
    first = draw.randrange(len(key) + 1)
    if draw.random() < 0.4:
        key[first : first + draw.randint(1, 2)] = [Ellipsis] if first < len(key) else []
    elif draw.random() < 0.3:
        key = key[:first]
    if draw.random() < 0.3:
        key.insert(draw.randrange(len(key) + 1), None)
    return tuple(key)


def test_indexing_is_numpys(device):
    draw = random.Random(1)
    for _ in range(600):
        expected = np.arange(60.0).reshape(3, 4, 5)
        a, key = rille.array(expected, device=device), random_key(draw, expected.shape)
        np.testing.assert_array_equal(np.asarray(a[key]), expected[key], str(key), strict=True)
        a[key] = expected[key] = -1
        np.testing.assert_array_equal(a, expected, str(key))


@pytest.mark.parametrize("key", [3, -4, (0, 0), 0.5, "a"])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        rille.ones(3)[key]


def test_operators_work_on_each_element(device):
    x, y = np.array([1.0, -2, 3]), np.array([2.0, 2, 3])
    a, b = rille.asarray(x, device=device), rille.asarray(y, device=device)
    for text in "x + y; 2 - x; x * y; 1 / x; x // y; x % y; y ** x; -x; abs(x); x @ y; x < y; 2 >= x; x == y".split(
        ";"
    ):
        np.testing.assert_allclose(eval(text, {"x": a, "y": b}), eval(text, {"x": x, "y": y}), 1e-15)
    assert (~(a < b) | (a != 1) & (b > 2)).tolist() == [False, False, True]
    assert (len(a), list(a), 3 in a, a.shape, isinstance(np.float64(2) * a, rille.Array)) == (
        3,
        list(x),
        True,
        (3,),
        True,
    )
    with pytest.raises(ValueError, match="neither true nor false"):
        _ = (a > 0) and (b > 0)
    with pytest.raises(TypeError, match="does not fit"):
        a += 1j


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_and_rille_share_memory_both_ways(dtype):
    theirs = np.zeros((4, 6), dtype)[::-1, 1::2].T
    own = rille.asarray(theirs)
    own[1, 2] = True
    assert theirs[1, 2] == 1 and theirs.sum() == 1
    for back in (np.asarray(own), np.from_dlpack(own), np.asarray(memoryview(own))):
        assert np.shares_memory(back, theirs) and back.strides == theirs.strides and back.dtype == dtype


def test_each_side_keeps_the_others_memory_alive():
    theirs = np.arange(1e5)
    watcher, own = weakref.ref(theirs), rille.asarray(theirs)[1:]
    del theirs
    gc.collect()
    assert watcher() is not None and own[-1] == 99999
    del own
    gc.collect()
    assert watcher() is None

    context = rille.context("cpu")
    own = rille.full(100000, 7, device=context)
    borrowed = [np.asarray(own), np.from_dlpack(own)]
    own.free()
    rille.zeros(100000, device=context).free()
    assert all((view == 7).all() for view in borrowed)
    del borrowed
    assert context.memory().live == 0


@pytest.mark.parametrize(
    "given",
    [
        np.array([1, 2], "int16"),
        np.array([1, 2], "uint32"),
        np.array([1, 2], "float16"),
        np.array([1, 2], ">f8"),
        np.frombuffer(b"\0" + np.array([1.0, 2]).tobytes(), offset=1),
        np.array([(0, 1.0), (0, 2.0)], "i1,f8")["f1"],
        array.array("d", [1, 2]),
        bytearray([1, 2]),
        pd.Series([1, 2], dtype="Int64"),
        range(1, 3),
    ],
)
def test_other_forms_keep_their_values(given):
    assert rille.asarray(given).tolist() == [1, 2]


def test_what_cannot_be_written_or_held_is_not():
    fixed = np.zeros(2)
    fixed.flags.writeable = False
    rille.asarray(fixed)[0] = 1
    assert fixed[0] == 0 and not np.asarray(rille.ones(1).broadcast_to([3])).flags.writeable
    for given in (np.array([2**63], "uint64"), np.ma.array([1, 2], mask=[0, 1]), np.array([1], "datetime64[s]")):
        with pytest.raises(rille.Error):
            rille.asarray(given)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dia", "dok", "bsr"])
def test_sparse_matrices_go_in_and_out(device, form):
    theirs = scipy.sparse.diags_array([-1.0, 2.5, -1.2], offsets=[-1, 0, 1], shape=(30, 30))
    theirs = theirs.tobsr((3, 3)) if form == "bsr" else theirs.asformat(form)
    own, b = rille.asarray(theirs, device=device), np.sin(np.arange(30.0))
    assert own.block == (3 if form == "bsr" else 1) and abs(own.to_scipy() - theirs).max() == 0
    x, info = rille.sparse.solve(own, rille.asarray(b, device=device), tolerance=1e-10)
    np.testing.assert_allclose(x, np.linalg.solve(theirs.toarray(), b), atol=1e-8)
    assert info.converged and x.device == device


def test_repeated_and_unsorted_entries_are_summed_in_a_copy():
    theirs = scipy.sparse.csr_array(([1, 2, 4, 8], [1, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert rille.asarray(theirs).dense().tolist() == [[2, 5], [0, 8]] and theirs.nnz == 4


def test_sparse_arithmetic_is_scipys(device):
    a, b = (scipy.sparse.random_array((6, 6), density=0.4, format="csr", rng=seed) for seed in (1, 2))
    own, other, sparse = rille.asarray(a, device=device), rille.asarray(b, device=device), rille.sparse
    for found, expected in [
        (own @ other.T - own / 2, a @ b.T - a / 2),
        (a @ own.to("cpu"), a @ a),
        (-own[1:, ::-2], -a[1:, ::-2]),
        (own[[4, 0]], a[[4, 0]]),
        (own[:, np.arange(6) > 3], a[:, 4:]),
        (sparse.kronsum(own, other[:2, :2]), scipy.sparse.kronsum(a, b[:2, :2])),
        (sparse.bmat([[None, own], [other, None]]), scipy.sparse.block_array([[None, a], [b, None]])),
        (sparse.diags([1, np.arange(3)], offsets=[-1, 0]), scipy.sparse.diags([1.0, np.arange(3.0)], [-1, 0], (3, 3))),
        (sparse.eye(3, offset=1), scipy.sparse.eye_array(3, k=1)),
    ]:
        np.testing.assert_allclose(found.to_scipy().toarray(), expected.toarray(), atol=1e-15, equal_nan=False)
    assert own.diagonal(-1).tolist() == a.diagonal(-1).tolist() and own.indices.tolist() == a.indices.tolist()
    for count in (1, 3):
        x = np.sin(np.arange(6.0 * count)).reshape(6, count)
        np.testing.assert_allclose(own @ rille.asarray(x, device=device), a @ x, atol=1e-15, strict=True)
    with pytest.raises(IndexError, match="submatrix"):
        own[[0, 1], [0, 1]]


def test_a_solver_is_a_linear_operator_and_takes_one(device):
    a, b = rille.sparse.reservoir([6, 6, 2])
    dense, solver = np.asarray(a.dense()), rille.sparse.solver(a, tolerance=1e-10)
    exact = np.linalg.solve(dense, b)
    steps = []
    x, code = scipy.sparse.linalg.gmres(
        solver.as_operator("multiply"),
        np.array(b),
        M=solver.as_operator("precondition"),
        rtol=1e-12,
        callback=steps.append,
        callback_type="pr_norm",
    )
    assert code == 0 and len(steps) < 100
    own = rille.sparse.solve(a, b, multiply=scipy.sparse.linalg.aslinearoperator(dense), tolerance=1e-10)[0]
    for found in (x, solver.as_operator() @ np.array(b), own):
        assert np.linalg.norm(np.asarray(found) - exact) < 1e-6 * np.linalg.norm(exact)


def test_tables_are_data_frames(device):
    frame = pd.DataFrame({"z": [1.5, np.nan], "name": ["a,b", "<i>"], "keys": [3.0, 4.0]})
    rille.save("runs.csv", frame)
    pd.testing.assert_frame_equal(pd.read_csv("runs.csv"), frame, check_dtype=False)
    table, _ = rille.load("runs.csv")
    pd.testing.assert_frame_equal(table.to_pandas(), frame, check_dtype=False)
    assert "&lt;i&gt;" in table._repr_html_() and "<i>" not in table._repr_html_()


def test_sweeps_are_data_frames(device):
    def point(p, factor=10):
        return {"y": factor / p.x, "pair": rille.full(2, p.x)}

    with pytest.warns(rille.RilleWarning):
        results = rille.sweep({"x": [1, 0, 2]}, point)
    frame = results.to_pandas()
    assert list(frame.columns[:3]) == ["x", "pair", "y"] and list(frame.status) == ["done", "failed", "done"]
    assert (frame.y[2], list(frame.pair[2]), results[-1].y) == (5, [2, 2], 5) and "ZeroDivisionError" in frame.error[1]
    assert len(rille.sweep(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), lambda p, seed: seed)) == 2


def test_a_stored_sweep_is_never_stale():
    calls = []

    def values(f, **options):
        return rille.sweep({"x": [1, 2]}, f, store="s.db", **options).column("value").tolist()

    with pytest.raises(rille.Error, match="depends"):
        values(lambda p: p.x)
    for _ in range(2):
        assert values(lambda p: calls.append(1) or 2 * p.x, depends=1) == [2, 4] and len(calls) == 2
    assert values(lambda p: calls.append(1) or 3 * p.x, depends=1) == [3, 6]
    assert rille.results("s.db").to_pandas().value.tolist() == [3, 6]


def test_numpys_functions_keep_their_meaning(device):
    x = np.array([[3.0, 1, 4], [1, 5, 9]])
    a = rille.asarray(x, device=device)
    for text in "nonzero(x[0] > 1); argwhere(x[0] > 1); real(x); isreal(x); argsort(x, axis=None); take(x, [1])".split(
        ";"
    ):
        np.testing.assert_array_equal(eval(text, vars(np), {"x": a}), eval(text, vars(np), {"x": x}), strict=True)
    assert a.dtype == np.float64 and a.dtype == "float64" and (a[0] > 1).nonzero()[0].tolist() == [0, 2]
    with pytest.raises(TypeError, match="sorted copy"):
        a.sort()
    with pytest.raises(IndexError, match="axis 0"):
        a[[2]]


@pytest.mark.parametrize(
    "out", [np.zeros(3, ">f8"), np.zeros(3, "int16"), np.broadcast_to(0.0, 3), pd.Series([0.0] * 3)]
)
def test_no_write_goes_into_a_copy(out):
    for write in (lambda a: rille.put(a, [0], 5), lambda a: rille.fuse(lambda x: x + 4).into(a, np.ones(3))):
        with pytest.raises(rille.Error, match="cannot write"):
            write(out)
        write(shared := np.zeros(3))
        assert shared[0] == 5


def test_new_values_come_as_the_matrix_and_not_in_scipys_order():
    theirs = scipy.sparse.csc_array([[3.0, -1], [-2, 3]])
    solver = rille.sparse.solver(theirs)
    with pytest.raises(rille.Error, match="another order"):
        solver.update(theirs.data)
    np.testing.assert_allclose(solver.update(2 * theirs).solve([1, 0])[0], [3 / 14, 2 / 14], 1e-6)


def test_a_sweep_sees_defaults_and_plain_names_and_loses_no_value():
    def value(source):
        space = {}
        exec(source, space)
        return rille.sweep({"x": [1]}, space["f"], store="s.db", depends=[])[0].value

    source = "k = {}\ndef g(): return {}\ndef f(p, *, m={}): return k * g() * m"
    changes = [(1, 1, 1), (2, 1, 1), (2, 3, 1), (2, 3, 5)]
    assert [value(source.format(*numbers)) for numbers in changes] == [1, 2, 6, 30]
    with pytest.warns(rille.RilleWarning, match="need names|failed"):
        frame = rille.sweep({"x": [1, 2]}, lambda p: (1, 2) if p.x == 1 else 2**53 + 1).to_pandas()
    assert list(frame.status) == ["failed", "done"] and frame.value[1] == 2**53 + 1
