"""HDF5 both ways with h5py."""

import h5py
import numpy as np
import pytest

LARGE = 2**62 + 12345
TYPES = "bool uint8 int8 >i2 uint16 int32 uint32 int64 uint64 float16 >f4 float64 complex64 complex128"


def test_every_type_goes_both_ways(rille):
    values = np.arange(24).reshape(2, 3, 4) % 5
    with h5py.File("in.h5", "w") as file:
        for dtype in TYPES.split():
            file.create_dataset(f"group/{dtype}", data=values.astype(dtype), compression="gzip")
        file["ids"], file["names"] = np.array([LARGE], "uint64"), ["Véga", ""]
        file["ids"].attrs.update(one=np.uint64(LARGE), several=[LARGE, 1], unit="µm")
    rille("""local content, attributes = rille.load "in.h5"
    attributes.nested = { { 1, 2 }, { 3, (1 << 62) + 1 } }
    rille.save("out.h5", content, { attributes = attributes })""")
    with h5py.File("out.h5") as file:
        for dtype in TYPES.split():
            np.testing.assert_array_equal(file["group"][dtype], values.astype(dtype))
        ids = file["ids"]
        assert (int(ids[0]), int(ids.attrs["one"])) == (LARGE, LARGE)
        assert (ids.attrs["several"].tolist(), ids.attrs["unit"]) == ([LARGE, 1], "µm")
        assert file["names"].asstr()[:].tolist() == ["Véga", ""]
        assert file.attrs["nested"].tolist() == [[1, 2], [3, 2**62 + 1]]


def write_odd_file(**settings):
    with h5py.File("in.h5", "w", **settings) as file:
        file["x"] = [1.0, 2.0]
        file["x"].attrs["seed"] = np.uint64(2**64 - 1)
        file["huge"], file["deep"] = np.array([2**63], "uint64"), np.ones((1,) * 9)
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("int32"))[0] = [1, 2, 3]
        file.create_dataset("lzf", data=np.ones(99), compression="lzf")
        file["rows"] = np.array([(7, (1, 2))], [("id", "i4"), ("pair", [("a", "i2"), ("b", "f4")])])
        file["soft"], file["outside"] = h5py.SoftLink("/x"), h5py.ExternalLink("other.h5", "/")
        file.attrs["reference"] = file["x"].ref


def test_what_no_array_holds_blocks_nothing_else(rille, refusal):
    write_odd_file()
    rille('rille.save("out.h5", (rille.load "in.h5"))')
    with h5py.File("out.h5") as file:
        assert (list(file), list(file["rows"]), file["rows/id"][0]) == (["rows", "x"], ["id"], 7)
    assert rille('print(next((rille.load("in.h5", { members = { "rows/id" } }))))').startswith("rows/id")
    for name, cause in {"huge": "int64", "deep": "axes", "ragged": "ragged", "lzf": "lzf"}.items():
        assert cause in refusal(f'rille.load("in.h5", {{ dataset = "{name}" }})')
    assert "would destroy" in refusal('rille.save("in.h5", (rille.load "in.h5"))')


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"libver": ("v110", "v110")},
        {"userblock_size": 512},
        {"track_order": True},
        {"fs_strategy": "page", "fs_persist": True},
    ],
)
def test_adding_keeps_all_else(rille, settings):
    write_odd_file(**settings)
    rille("""for k = 1, 30 do rille.save("in.h5", rille.full(k, k), { dataset = "new/" .. k % 20 }) end""")
    with h5py.File("in.h5", "a") as file:
        assert file[file.attrs["reference"]][:].tolist() == file["soft"][:].tolist() == [1, 2]
        assert file["ragged"][0].tolist() == [1, 2, 3] and file["lzf"][:].sum() == 99
        for k in range(11, 31):
            assert file[f"new/{k % 20}"][:].tolist() == [k] * k
        file["later"] = 5
    assert float(rille('print(rille.load("in.h5", { dataset = "later" }):sum())')) == 5


def test_a_file_that_h5py_is_writing_is_left_alone(refusal):
    with h5py.File("in.h5", "w") as file:
        file["x"] = 1
        assert "locked" in refusal('rille.save("in.h5", { 1 }, { dataset = "y" })')
    with h5py.File("in.h5") as file:
        assert list(file) == ["x"]
