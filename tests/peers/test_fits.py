"""FITS images and tables both ways with astropy."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from astropy.wcs import WCS

INTEGERS = ["uint8", "int8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
LARGE = 2**62 + 12345
COPY = 'local content, header = rille.load "in.fits" rille.save("out.fits", content, { header = header })'


def loaded(rille, ending="npy"):
    rille(f'rille.save("got.{ending}", (rille.load "in.fits"))')
    return np.load(f"got.{ending}")


def extremes(dtype, shape):
    """Random values over all of the type that int64 can hold, with both ends."""
    if dtype.startswith("float"):
        values = np.random.default_rng(1).normal(size=shape).astype(dtype)
        values.flat[3] = np.nan
        return values
    low, high = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1)
    values = np.random.default_rng(1).integers(low, high, shape, dtype=dtype)
    values.flat[:2] = low, high
    return values


def assert_same(got, expected):
    if expected.dtype.kind in "iu":
        assert got.dtype.kind in "iu" and got.tolist() == expected.tolist()
    else:
        np.testing.assert_array_equal(got, expected)


def write_table(*columns, kind=fits.BinTableHDU, **cards):
    hdu = kind.from_columns(columns)
    hdu.writeto("in.fits", overwrite=True)
    with fits.open("in.fits", mode="update") as file:
        file[1].header.update(cards)


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
def test_images_and_columns_of_every_type(rille, dtype):
    values = extremes(dtype, (3, 4, 5))
    fits.writeto("in.fits", values, checksum=True)
    rille(COPY)
    assert_same(fits.getdata("out.fits", checksum=True), values)
    if dtype != "int8":  # which astropy writes as logical
        Table({"x": values}).write("in.fits", overwrite=True)
        rille(COPY)
        assert_same(np.array(Table.read("out.fits")["x"]), values)


TILINGS = [(kind, dtype) for kind in ("GZIP_1", "GZIP_2") for dtype in INTEGERS]
TILINGS += [(kind, dtype) for kind in ("RICE_1", "NOCOMPRESS") for dtype in INTEGERS[:6]]
TILINGS += [("HCOMPRESS_1", dtype) for dtype in ("uint8", "int16", "uint16", "int32", "uint32")]


@pytest.mark.parametrize(("compression", "dtype"), TILINGS)
def test_tiles_of_integers(rille, compression, dtype):
    values = extremes(dtype, (2, 12, 22))
    hdu = fits.CompImageHDU(values, compression_type=compression, tile_shape=(1, 8, 8))
    hdu.writeto("in.fits")
    rille(COPY)
    assert_same(fits.getdata("out.fits"), values)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32"])
def test_tiles_of_a_mask(rille, dtype):
    values = (np.arange(120).reshape(10, 12) // 7).astype(dtype)
    fits.CompImageHDU(values, compression_type="PLIO_1").writeto("in.fits")
    assert_same(loaded(rille), values)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("compression", "level", "method"),
    [("GZIP_1", 0, -1), ("GZIP_2", 0, -1), ("RICE_1", 16, -1), ("RICE_1", 16, 1), ("GZIP_2", 4, 2)],
)
def test_tiles_of_floats(rille, dtype, compression, level, method):
    values = extremes(dtype, (12, 40))
    values[5], values[6, :3], values[7] = 2.5, 0, np.nan
    settings = {"quantize_level": level, "quantize_method": method}
    fits.CompImageHDU(values, compression_type=compression, **settings).writeto("in.fits")
    np.testing.assert_allclose(loaded(rille), fits.getdata("in.fits"), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.CompImageHDU])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32"])
def test_scaled_images_with_blanks(rille, kind, dtype):
    stored = np.arange(12, dtype=dtype).reshape(3, 4)
    kind(stored).writeto("in.fits")
    with fits.open("in.fits", mode="update", disable_image_compression=True) as file:
        file[-1].header.update(BSCALE=0.5, BZERO=100, BLANK=7, BUNIT="K")
    rille(COPY)
    values, header = fits.getdata("out.fits", header=True)
    np.testing.assert_array_equal(values, np.where(stored == 7, np.nan, stored * 0.5 + 100))
    assert header["BUNIT"] == "K" and "BLANK" not in header


def test_an_image_of_large_integers_keeps_its_blank(rille):
    fits.writeto("in.fits", np.array([LARGE, -1]), fits.Header({"BLANK": -1}))
    rille(COPY)
    values, header = fits.getdata("out.fits", header=True, ignore_blank=True, uint=False)
    assert (values.tolist(), header["BLANK"]) == ([LARGE, -1], -1)


def test_scaled_columns_stay_exact_or_are_left_out(rille, refusal):
    columns = [("offset", "K"), ("narrow", "J"), ("scaled", "I"), ("fine", "K"), ("beyond", "K")]
    arrays = [[1, 3], [1, 3], [1, -9], [LARGE, 1], [0, 5]]
    write_table(
        *(fits.Column(*column, array=array) for column, array in zip(columns, arrays, strict=True)),
        **dict(TZERO1=LARGE, TZERO2=LARGE, TSCAL3=0.5, TNULL3=-9, TSCAL4=1e-9, TZERO5=2**63),
    )
    got = loaded(rille, "npz")
    assert list(got) == ["offset", "narrow", "scaled"]
    assert got["offset"].tolist() == got["narrow"].tolist() == [LARGE + 1, LARGE + 3]
    np.testing.assert_array_equal(got["scaled"], [0.5, np.nan])
    assert "int64 cannot" in refusal('rille.load("in.fits", { columns = { "beyond" } })')


def test_an_ascii_table(rille):
    write_table(
        fits.Column("id", "I20", array=[LARGE, -LARGE]),
        fits.Column("count", "I4", null="-99", array=[5, -99]),
        fits.Column("flux", "E12.4", unit="Jy", array=[1.5, -0.25]),
        kind=fits.TableHDU,
    )
    rille(COPY)
    table = Table.read("out.fits")
    assert table["id"].tolist() == [LARGE, -LARGE] and table["count"].tolist() == [5, None]
    assert table["flux"].tolist() == [1.5, -0.25] and table["flux"].unit == "Jy"


def test_keywords_follow_their_columns(rille):
    table = Table(
        {
            "dropped": [1.0, 2.0],
            "x": [10.0, 20.0],
            "y": [5.0, 6.0],
            "id": MaskedColumn([LARGE, 0], mask=[False, True], fill_value=-7),
            "count": MaskedColumn([3, 0], mask=[False, True], dtype="int16"),
        },
        units={"dropped": "s", "x": "pix", "count": "ct"},
    )
    hdu = fits.table_to_hdu(table)
    hdu.writeto("in.fits")
    with fits.open("in.fits", mode="update") as file:
        file[1].header.update(TCTYP2="RA---TAN", TCTYP3="DEC--TAN", TCRVL2=30.0, TCRVL3=-20.0)
        file[1].header.update(TCDLT2=-0.01, TCDLT3=0.02, TP2_3=0.1, TDISP2="F8.2", TDISP5="I4")
        file[1].header.update(TUCD1="time", TUCD4="meta.id", TEMP1=280)
    rille("""local columns, header = rille.load "in.fits"
    rille.save("out.fits", columns, { header = header, columns = { "count", "id", "x", "y" } })""")
    back, header = Table.read("out.fits"), fits.getheader("out.fits", 1)
    assert [column.unit for column in back.itercols()] == ["ct", None, "pix", None]
    assert back["id"].tolist() == [LARGE, None] and back["count"].tolist() == [3, None]
    assert (header["TDISP3"], header["TUCD2"], header["TEMP1"]) == ("F8.2", "meta.id", 280)
    assert "TUCD1" not in header and "TDISP1" not in header
    before = WCS(fits.getheader("in.fits", 1), keysel=["pixel"]).wcs_pix2world([[10, 5]], 1)
    np.testing.assert_allclose(WCS(header, keysel=["pixel"]).wcs_pix2world([[10, 5]], 1), before)


def test_a_card_beyond_int64_keeps_its_digits(rille):
    fits.writeto("in.fits", np.ones(2), fits.Header({"SMALL": LARGE, "HUGE": 2**64 - 1}))
    printed = rille('local _, header = rille.load "in.fits" print(header.SMALL, header.HUGE)')
    assert printed.split() == [str(LARGE), str(2**64 - 1)]


def test_damage_is_found_by_the_checksum(refusal):
    fits.writeto("in.fits", np.ones(9), checksum=True)
    damaged = bytearray(Path("in.fits").read_bytes())
    damaged[2881] ^= 1
    Path("in.fits").write_bytes(damaged)
    assert "DATASUM" in refusal('rille.load "in.fits"')


def test_a_stale_checksum_has_a_cure(rille, refusal):
    fits.writeto("first.fits", np.ones(9), checksum=True)
    values, header = fits.getdata("first.fits", header=True)
    fits.writeto("in.fits", values * 2, header)
    assert "checksum = false" in refusal('rille.load "in.fits"')
    assert float(rille('print(rille.load("in.fits", { checksum = false }):sum())')) == 18


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("level, method", [(0, -1), (16, -1), (16, 1), (16, 2)])
def test_floats_in_tiles_that_are_not_compressed(rille, dtype, level, method):
    values = np.random.default_rng(1).normal(size=(230, 130)).astype(dtype)
    values[0, :2], values[200:] = (np.nan, 0), 7  # a flat tile cannot be quantised
    options = dict(quantize_level=level, quantize_method=method, dither_seed=9999)
    hdu = fits.CompImageHDU(values, compression_type="NOCOMPRESS", tile_shape=(100, 110), **options)
    hdu.writeto("in.fits")
    np.testing.assert_allclose(loaded(rille), fits.getdata("in.fits"), rtol=1e-6, atol=1e-7)


def remarkable_header():
    header = fits.Header([("EXPTIME", 30.0, "[min] exposure"), ("", "cloud after 02:00")])
    for card in [("FILTER", "R"), ("FILTER", "V", "second"), ("AIRMASS", None, "unknown")]:
        header.append(card, end=True)
    header.append(("LONG", "word " * 40 + "end", "goes on"), end=True)
    header.append(("HIERARCH ESO DET GAIN", 1.5, "[e/adu]"), end=True)
    return header


def cards_from(key, path, hdu=0):
    header = fits.getheader(path, hdu)
    return [tuple(card) for card in header.cards[header.index(key) :]]


def test_a_loaded_header_is_saved_with_all_its_cards(rille):
    fits.writeto("in.fits", np.ones(2), remarkable_header())
    rille(COPY)
    assert cards_from("EXPTIME", "out.fits") == cards_from("EXPTIME", "in.fits")
    rille("""local image, header = rille.load "out.fits"
    header.EXPTIME, header.FILTER, header.AIRMASS, header.LONG = 45, nil, 1.5, "short"
    header["ESO DET GAIN"] = 2.5
    rille.save("changed.fits", image, { header = header })""")
    changed = cards_from("EXPTIME", "changed.fits")
    assert changed[:3] == [
        ("EXPTIME", 45, "[min] exposure"),
        ("", "cloud after 02:00", ""),
        ("AIRMASS", 1.5, "unknown"),
    ]
    assert changed[3:] == [("LONG", "short", "goes on"), ("ESO DET GAIN", 2.5, "[e/adu]")]


def test_a_copy_of_the_header_does_not_replace_its_file(refusal):
    fits.writeto("in.fits", np.ones(2), remarkable_header())
    message = refusal("""local image, header = rille.load "in.fits"
    local copy = {}
    for key, value in pairs(header) do copy[key] = value end
    rille.save("in.fits", image, { header = copy })""")
    assert "the comment of EXPTIME" in message and "cloud after" in message


def test_columns_of_variable_length_and_their_comments_are_saved_back(rille, refusal):
    rows = [np.arange(k % 4, dtype=float) + k for k in range(9000)]
    ragged = fits.Column("v", "PD()", unit="Jy", array=rows)
    cards = dict(TTYPE1=("v", "the samples"), TUNIT1=("Jy", "per beam"))
    write_table(ragged, fits.Column("id", "J", unit="ct", array=range(9000)), **cards)
    rille("""local columns, header = rille.load "in.fits"
    rille.save("in.fits", columns, { header = header, columns = { "id", "v" } })""")
    with fits.open("in.fits") as file:
        file.verify("exception")
        table, header = file[1].data, file[1].header
        assert [row.tolist() for row in table["v"]] == [row.tolist() for row in rows]
        assert (table.names, table.columns.units) == (["id", "v"], ["ct", "Jy"])
        assert (header.comments["TTYPE2"], header.comments["TUNIT2"]) == ("the samples", "per beam")
    assert "add up" in refusal('rille.save("out.fits", { v = { 1, 2 }, ["v.lengths"] = { 1, 2 } })')


def test_a_file_with_more_is_not_saved_over(rille, refusal):
    in_place = COPY.replace("out.fits", "in.fits")
    image = fits.PrimaryHDU(np.ones(3), fits.Header({"OBJECT": "M1", "HISTORY": "flat-fielded"}))
    fits.HDUList([image, fits.ImageHDU(np.zeros(3))]).writeto("in.fits")
    assert "further HDUs" in refusal(in_place)
    assert len(fits.info("in.fits", output=False)) == 2
    image.writeto("in.fits", overwrite=True)
    assert "history" in refusal('rille.save("in.fits", { 1 }, { header = { OBJECT = "M1" } })')
    rille(in_place)
    Table({"a": [1], "b": [2]}).write("in.fits", overwrite=True)
    assert "the columns b" in refusal('rille.save("in.fits", { a = { 1 } })')
    rille(in_place)
    fits.CompImageHDU(np.ones((3, 3), "int16")).writeto("in.fits", overwrite=True, checksum=True)
    rille(in_place)


def test_a_gzipped_save(rille):
    rille('rille.save("out.fits.gz", { name = { "a", "b c" }, good = { true, false } })')
    assert Path("out.fits.gz").read_bytes()[:2] == b"\x1f\x8b"
    table = Table.read("out.fits.gz")
    assert table["good"].tolist() == [True, False]
    assert [name.rstrip() for name in table["name"]] == ["a", "b c"]
