"""HDF5 both ways with h5py."""

from pathlib import Path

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


def test_a_replaced_dataset_keeps_its_attributes_and_can_still_grow(rille):
    attributes = {"unit": "µJy", "fixed": np.bytes_("ab"), "steps": np.int16([1, 2]), "note": "old"}
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=np.ones((2, 3)), maxshape=(None, 3), compression="gzip")
        file["x"].attrs.update(attributes)
    rille('rille.save("in.h5", rille.zeros { 4, 2 }, { dataset = "x", attributes = { note = "new" } })')
    with h5py.File("in.h5") as file:
        x = file["x"]
        assert (list(file), x.shape, x.maxshape, x.compression) == (["x"], (4, 2), (None, 2), "gzip")
        np.testing.assert_equal(dict(x.attrs), attributes | {"note": "new"})
        assert x.attrs["steps"].dtype == np.int16


def test_an_attribute_of_encoding_is_given_again_or_dropped(rille, refusal):
    with h5py.File("in.h5", "w") as file:
        file["g/x"] = np.int16([1, 2])
        file["g/x"].attrs.update(scale_factor=0.5, unit="K")
    save = 'rille.save("in.h5", { 3 }, { dataset = "g/x", %s })'
    assert "scale_factor" in refusal(save % "")
    for option, expected in [
        ("attributes = { scale_factor = 2.0 }", {"scale_factor": 2, "unit": "K"}),
        ("overwrite = true", {"unit": "K"}),
    ]:
        rille(save % option)
        with h5py.File("in.h5") as file:
            assert dict(file["g/x"].attrs) == expected


def test_a_user_block_and_the_shape_of_text_are_not_saved_over(refusal):
    with h5py.File("block.h5", "w", userblock_size=32768) as file:
        file["a"] = [1.0]
    with h5py.File("text.h5", "w") as file:
        file["a"] = np.array([[b"a", b"b"], [b"c", b"d"]])
    for name, loss in [("block.h5", "user block"), ("text.h5", "several axes")]:
        assert loss in refusal(f'rille.save("{name}", (rille.load "{name}"))')


def test_an_attribute_named_like_a_path_does_not_stop_a_load(rille):
    with h5py.File("in.h5", "w") as file:
        file["x"] = [1]
        file["x"].attrs["u"], file.attrs["/x"], file.attrs["/y"] = 1, "note", "kept"
    printed = rille('local _, about = rille.load "in.h5" print(about["/x"].u, about["/y"])')
    assert printed.split() == ["1", "kept"]


def test_datasets_have_checksums(rille):
    rille("""local content = { cube = rille.arange(3 * 70 * 501):reshape { 3, 70, 501 }, one = 7 }
    for _ = 1, 2 do rille.save("out.h5", content) end
    rille.save("out.h5", { 0.25, 0.5 }, { dataset = "pair" })
    rille.save("out.h5", { 1 / 3, 0.5, 1 }, { dataset = "pair" })""")
    with h5py.File("out.h5") as file:
        assert file["cube"].fletcher32 and file["pair"].fletcher32 and file["one"][()] == 7
        np.testing.assert_array_equal(file["cube"][()].ravel(), np.arange(1, 3 * 70 * 501 + 1))
    path = Path("out.h5")
    path.write_bytes(path.read_bytes().replace(np.float64(1 / 3).tobytes(), np.float64(2).tobytes()))
    with h5py.File(path) as file, pytest.raises(OSError):
        file["pair"][()]
