"""UVFITS both ways, with CASA, pyuvdata and astropy."""

import shutil

import numpy as np
import pytest
import sets
from astropy.io import fits
from astropy.utils import iers
from programs import casa
from pyuvdata import UVData
from sets import column, make_set, put

iers.conf.auto_download = False
pytestmark = pytest.mark.filterwarnings("ignore")
FIELDS = ["data", "weight", "flag", "uvw", "time", "exposure", "frequency", "antenna1", "antenna2"]
BANDS = [230e9 + 488318.3712 * np.arange(4), 232e9 - 488318.3712 * np.arange(4)]


def read(rille, path):
    """The arrays of a file, with products in the order of a set and positions in the ITRF."""
    rille(f"""
        local vis = rille.radio.read "{path}"
        local arrays, positions = {{}}, {{}}
        if vis.products[4] == "YX" then vis = vis:select {{ products = {{ "XX", "XY", "YX", "YY" }} }} end
        for name in ("{" ".join(FIELDS)}"):gmatch "%S+" do arrays[name] = vis[name] end
        for k, antenna in ipairs(rille.gains.solution(vis, 1).antennas) do positions[k] = antenna.position end
        arrays.position = rille.array(positions)
        rille.save("arrays.npz", arrays, {{ overwrite = true }})""")
    return dict(np.load("arrays.npz"))


def described_set(path):
    make_set(path, windows=BANDS)
    sets.remove_columns(path, "CORRECTED_DATA")
    put(path, FLAG=np.random.default_rng(3).random((36, 4, 4)) < 0.2)
    widths = np.array([[488318.3712] * 4, [-488318.3712] * 4])
    put(f"{path}/SPECTRAL_WINDOW", MEAS_FREQ_REF=np.array([1, 1]), CHAN_WIDTH=widths, NET_SIDEBAND=np.array([1, -1]))
    put(f"{path}/ANTENNA", MOUNT=["ALT-AZ", "EQUATORIAL", "X-Y", "ALT-AZ"])
    put(f"{path}/FEED", RECEPTOR_ANGLE=np.tile([0.25, 1.75], (4, 1)))
    return path


def test_casa_imports_what_a_set_held(rille):
    rille(f'rille.radio.read("{described_set("a.ms")}"):save "a.uvfits"')
    casa('from casatasks import importuvfits\nimportuvfits("a.uvfits", "b.ms")')
    with sets.table("a.ms") as first, sets.table("b.ms") as second:
        first, second = (opened.sort("TIME, DATA_DESC_ID, ANTENNA1, ANTENNA2") for opened in (first, second))
        for name in ("DATA", "FLAG", "WEIGHT_SPECTRUM", "ANTENNA1", "ANTENNA2", "EXPOSURE"):
            np.testing.assert_array_equal(second.getcol(name), first.getcol(name), err_msg=name)
        np.testing.assert_allclose(second.getcol("TIME"), first.getcol("TIME"), rtol=0, atol=1e-3)
        np.testing.assert_allclose(second.getcol("UVW"), first.getcol("UVW"), rtol=2e-7)
        assert second.getcolkeyword("TIME", "MEASINFO")["Ref"] == "UTC"
    for part, name, tolerance in [
        ("ANTENNA", "POSITION", 1e-6),
        ("ANTENNA", "DISH_DIAMETER", 0),
        ("FEED", "RECEPTOR_ANGLE", 1e-6),
        ("FIELD", "PHASE_DIR", 1e-12),
        ("SPECTRAL_WINDOW", "CHAN_FREQ", 0.1),
        ("SPECTRAL_WINDOW", "MEAS_FREQ_REF", 0),
    ]:
        np.testing.assert_allclose(column(f"b.ms/{part}", name), column(f"a.ms/{part}", name), 0, tolerance)
    assert column("b.ms/ANTENNA", "MOUNT") == column("a.ms/ANTENNA", "MOUNT")


def test_casa_imports_hundreds_of_antennas(rille):
    rille("""rille.radio.simulate({ antennas = 260, centre = { ra = 1, dec = -0.5 }, products = { "XX", "YY" } })
        :save "a.uvfits" """)
    casa('from casatasks import importuvfits\nimportuvfits("a.uvfits", "a.ms")')
    found = sorted(zip(column("a.ms", "ANTENNA1"), column("a.ms", "ANTENNA2"), strict=True))
    assert found == sorted(zip(*np.triu_indices(260, 1), strict=True))
    assert UVData.from_file("a.uvfits").Nbls == len(found)


@pytest.mark.parametrize("scale, telescope", [("UTC", "WSRT"), ("TAI", "VLA")])
def test_what_casa_exports_reads_as_the_set_does(rille, scale, telescope):
    with sets.edit(described_set("a.ms")) as opened:
        opened.putcol("FLAG", opened.getcol("FLAG")[:, :, :1].repeat(4, axis=2))  # it flags products together
        opened.putcol("WEIGHT_SPECTRUM", np.ones((36, 4, 4)) * np.arange(1, 37)[:, None, None])  # and mixes these up
        opened.putcolkeyword("TIME", "MEASINFO", {"type": "epoch", "Ref": scale})
    put("a.ms/OBSERVATION", TELESCOPE_NAME=[telescope])
    casa('from casatasks import exportuvfits\nexportuvfits("a.ms", "a.uvfits", datacolumn="data")')
    expected, found = read(rille, "a.ms"), read(rille, "a.uvfits")
    for name in ("data", "weight"):  # CASA exports neither where they are flagged
        found[name][found["flag"]] = expected[name][found["flag"]]
    for name in ("flag", "antenna1", "antenna2", "exposure"):
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
    tolerances = {"data": 1e-6, "weight": 1e-6, "time": 5e-3, "position": 1e-6, "uvw": 1e-4, "frequency": 1}
    if telescope == "WSRT":  # CASA writes no spectral frame for it, and moves its channels by one
        del tolerances["frequency"]
    else:
        assert rille('print(rille.radio.read("a.uvfits").spectral_frame)') == "LSRK\n"
    for name, tolerance in tolerances.items():
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=tolerance, err_msg=name)


def assert_pyuvdata_agrees(theirs, ours):
    """pyuvdata turns each baseline round as it reads."""
    np.testing.assert_array_equal(theirs.data_array, ours["data"].conj())
    np.testing.assert_array_equal(theirs.flag_array, ours["flag"])
    np.testing.assert_allclose(-theirs.uvw_array, ours["uvw"], rtol=2e-7, atol=1e-9)
    np.testing.assert_allclose((theirs.time_array - 2400000.5) * 86400, ours["time"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(theirs.freq_array, ours["frequency"], rtol=1e-12)
    np.testing.assert_allclose(theirs.integration_time, ours["exposure"], rtol=1e-6)
    centre = [axis.value for axis in theirs.telescope.location.geocentric]
    np.testing.assert_allclose(theirs.telescope.antenna_positions + centre, ours["position"], rtol=0, atol=1e-4)


def test_pyuvdata_reads_a_real_scan_alike_before_and_after(rille, data):
    source = data / "gains/vla/j1008.uvfits"
    rille(f'rille.radio.read("{source}"):save "a.uvfits"')
    ours = read(rille, source)
    for path in (source, "a.uvfits"):
        assert_pyuvdata_agrees(UVData.from_file(path, file_type="uvfits"), ours)


def test_unused_antennas_do_not_move_the_array(rille, unpack):
    unpack("raw_radio/day2_TDEM0003_10s_norx_1src_1spw.ms.tar.gz", "a.ms")
    rille('rille.radio.read("a.ms"):save "a.uvfits"')
    casa('from casatasks import importuvfits\nimportuvfits("a.uvfits", "b.ms")')
    positions = column("a.ms/ANTENNA", "POSITION")
    is_used = positions.any(axis=1)
    np.testing.assert_allclose(column("b.ms/ANTENNA", "POSITION")[is_used], positions[is_used], rtol=0, atol=1e-6)
    centre = [axis.value for axis in UVData.from_file("a.uvfits").telescope.location.geocentric]
    np.testing.assert_allclose(centre, positions[is_used].mean(axis=0), rtol=0, atol=1)


def test_old_left_handed_positions_are_turned_right(rille, data):
    """The VLBA's first antenna, at Brewster, in files of 1996 and 2006."""
    old, new = (read(rille, data / f"imaging/vlba_{name}.uvfits") for name in ("j0414_8if", "m87_mojave"))
    np.testing.assert_allclose(old["position"][0], new["position"][0], rtol=0, atol=1)


def test_a_file_with_more_than_rille_writes_is_kept(rille, refusal, data):
    shutil.copyfile(data / "imaging/vlba_m87_mojave.uvfits", "a.uvfits")
    save = 'rille.radio.read("a.uvfits"):save("a.uvfits", { %s })'
    assert "overwrite = true" in refusal(save % "")
    assert fits.FITSDiff("a.uvfits", data / "imaging/vlba_m87_mojave.uvfits").identical
    rille(save % "overwrite = true")
    rille(save % "")
    with fits.open("a.uvfits", mode="append") as opened:
        opened.append(fits.BinTableHDU.from_columns([fits.Column("TIME", "D", array=[1.0])], name="AIPS SN"))
    assert "AIPS SN" in refusal(save % "")


def test_the_newest_table_of_flags_is_applied(rille):
    rille(f'rille.radio.read("{described_set("a.ms")}"):save "a.uvfits"')
    before = read(rille, "a.uvfits")
    days = np.float32(before["time"] / 86400 % 1)
    entries = [
        ((2, 0), (days[6], days[6]), (2, 2), (2, 3), (1, 1, 1, 1)),
        ((3, 1), (0, 0), (0, 0), (1, 0), (0, 1, 0, 0)),
    ]
    with fits.open("a.uvfits", mode="append") as opened:
        for version, rows in [(2, entries), (1, [((0, 0), (0, 0), (0, 0), (0, 0), (1, 1, 1, 1))])]:
            forms = {"ANTS": "2J", "TIME RANGE": "2E", "IFS": "2J", "CHANS": "2J", "PFLAGS": "4X"}
            columns = [fits.Column(*form, array=[row[k] for row in rows]) for k, form in enumerate(forms.items())]
            opened.append(fits.BinTableHDU.from_columns(columns, name="AIPS FG", ver=version))
    first, second, expected = before["antenna1"], before["antenna2"], before["flag"]
    expected[((first == 2) | (second == 2)) & (days == days[6]), 5:7] = True
    expected[(first == 1) & (second == 3), :, 3] = True
    np.testing.assert_array_equal(read(rille, "a.uvfits")["flag"], expected)
