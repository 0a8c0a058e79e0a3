"""NumPy's files both ways with NumPy, and sparse matrices' with SciPy."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

LARGE = 2**62 + 12345
TYPES = "bool uint8 int8 >i2 uint16 int32 >u4 int64 uint64 float16 >f4 float64 >c8 complex128"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_type_goes_both_ways(rille, save):
    values = np.arange(24).reshape(2, 3, 4) % 5
    arrays = {dtype: values.astype(dtype) for dtype in TYPES.split()}
    arrays |= {"turned": values.T, "lone": np.array(2.5), "ids": np.array([LARGE], "uint64")}
    save("in.npz", **arrays)
    rille('rille.save("out.npz", rille.load "in.npz")')
    back = np.load("out.npz")
    assert {name: back[name].tolist() for name in back} == {name: array.tolist() for name, array in arrays.items()}


def test_lists_of_large_integers_are_exact_or_refused(rille, refusal):
    rille(f'rille.save("out.npy", {{ {{ 1, 2 }}, {{ 3, {LARGE} }} }})')
    assert np.load("out.npy").tolist() == [[1, 2], [3, LARGE]]
    assert "round" in refusal(f'rille.save("out.npy", {{ 0.5, {LARGE} }})')


def test_a_lone_text_goes_both_ways(rille):
    texts = {"plain": "run 1", "greek": "α → 𝛽", "empty": ""}
    np.savez("in.npz", bytes=b"csr", padded=np.array("ab", ">U5"), **texts)
    rille('rille.save("out.npz", rille.load "in.npz")')
    assert {name: a.item() for name, a in np.load("out.npz").items()} == texts | {"bytes": "csr", "padded": "ab"}


def test_what_no_array_holds_blocks_nothing_else(rille, refusal):
    odd = {
        "labels": ["run 1"],
        "bytes": b"a\0b",
        "pickle": np.array([{}]),
        "records": np.zeros(2, "i4,f8"),
        "dates": np.array(["2020"], "datetime64[s]"),
        "huge": np.array([2**63], "uint64"),
        "deep": np.ones((1,) * 9),
    }
    np.savez("in.npz", x=[1, 2], y=[3], **odd)
    rille('rille.save("all.npz", rille.load "in.npz")')
    rille('rille.save("some.npz", rille.load("in.npz", { members = { "y" } }))')
    assert (list(np.load("all.npz")), list(np.load("some.npz"))) == (["x", "y"], ["y"])
    for name in odd:
        assert f"in.npz: {name}: " in refusal(f'rille.load("in.npz", {{ members = {{ "{name}" }} }})')
    assert "would destroy" in refusal('rille.save("in.npz", rille.load "in.npz")')
    Path("in.npz").write_bytes(Path("in.npz").read_bytes().replace(b"r\0\0\0u", b"r\0\0\0a"))
    assert "checksum" in refusal('rille.load "in.npz"')


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("name", ["out.mtx", "out.mtx.gz"])
def test_matrix_market_goes_both_ways(rille, symmetry, name):
    matrix = scipy.sparse.random(9, 9, density=0.3, random_state=1)
    matrix = matrix + {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * matrix.T
    scipy.io.mmwrite("in.mtx", matrix, symmetry=symmetry, precision=17)
    rille(f'rille.load("in.mtx"):save "{name}"')
    np.testing.assert_array_equal(scipy.io.mmread(name).toarray(), matrix.toarray())


def test_matrix_market_rounds_no_integer(refusal):
    scipy.io.mmwrite("in.mtx", np.array([[LARGE], [1]]))
    assert "round" in refusal('rille.load "in.mtx"')
    assert "round" in refusal(f'rille.save("out.mtx", {{ {LARGE}, 1 }})')


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", (2, 2), (2, 13), (13, 13)])
def test_scipys_npz_goes_both_ways(rille, form):
    matrix = scipy.sparse.random_array((26, 52), density=0.1, format="csr", rng=1)
    matrix = matrix @ scipy.sparse.random_array((52, 52), density=0.1, rng=2)  # with unsorted columns
    kinds = [
        (matrix, True),
        (scipy.sparse.csr_matrix(matrix, dtype="float32"), False),
        ((9 * matrix).astype(int), True),
    ]
    for k, (kind, compressed) in enumerate(kinds):
        kind = kind.asformat(form) if isinstance(form, str) else kind.tobsr(form)
        scipy.sparse.save_npz(f"in{k}.npz", kind, compressed=compressed)
    rille('for k = 0, 2 do rille.sparse.read(("in%d.npz"):format(k)):save(("out%d.npz"):format(k)) end')
    for k, (kind, _) in enumerate(kinds):
        back = scipy.sparse.load_npz(f"out{k}.npz")
        assert back.format == ("bsr" if form == (2, 2) else "csr") and back.has_canonical_format
        np.testing.assert_array_equal(back.toarray(), kind.toarray())


def test_a_files_data_are_not_taken_in_another_order(refusal):
    scipy.sparse.save_npz("in.npz", scipy.sparse.csc_array([[1.0, 2], [3, 4]]))
    assert "order of these values is unclear" in refusal('rille.sparse.read("in.npz"):with(rille.load("in.npz").data)')


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": np.array([1j, 1])}, "complex"),
        ({"data": np.array([LARGE, 1])}, "round"),
        ({"data": np.ones(3)}, "the pattern needs"),
        ({"indices": np.array([0, 2])}, "col[2] is 2"),
        ({"indptr": "none"}, "'indptr' is missing"),
        ({"shape": np.array([2])}, "two axes"),
        ({"format": "lil"}, "rille.load gives its arrays"),
        ({"format": "csc", "shape": np.array([2 * 10**9, 2])}, "more than 2^24 rows"),
    ],
)
def test_a_faulty_matrix_is_named(refusal, change, message):
    sound = {"format": "csr", "shape": [2, 2], "indptr": [0, 1, 2], "indices": [0, 1], "data": [1.0, 1.0]}
    np.savez("in.npz", **sound | change)
    assert re.search(f"in.npz: .*{re.escape(message)}", refusal('rille.sparse.read "in.npz"'))
