"""What the columns and keywords of a Measurement Set mean, as python-casacore and CASA write and read them."""

import shutil

import numpy as np
import pytest
import sets
from astropy.io import fits
from astropy.time import Time
from programs import casa, dp3
from sets import START, column, contents, edit, make_set, put

READ = 'local vis = rille.radio.read("a.ms", { column = "DATA" })\n'
IMAGE = 'rille.imaging.dirty(vis, { size = 8, pixel = "1arcmin" }):save "image.fits"\n'


def numbers(printed):
    return [float(word) for word in printed.split()]


def read(rille, field, options='column = "DATA"'):
    rille(f'rille.save("field.npy", rille.radio.read("a.ms", {{ {options} }}).{field})')
    return np.load("field.npy")


def set_keywords(path, name, **keywords):
    with edit(path) as opened:
        for key, value in keywords.items():
            opened.putcolkeyword(name, key, value)


@pytest.mark.parametrize("name, scale", [("TAI", "tai"), ("TDT", "tt"), ("UTC", "utc")])
def test_times_become_utc_and_go_back(rille, name, scale):
    make_set("a.ms")
    set_keywords("a.ms", "TIME", MEASINFO={"type": "epoch", "Ref": name})
    expected = Time(column("a.ms", "TIME") / 86400, format="mjd", scale=scale).utc.mjd * 86400
    np.testing.assert_allclose(read(rille, "time"), expected, rtol=0, atol=1e-5)
    printed = rille(READ + 'vis:save("a.ms", { column = "NEW" }); print(rille.gains.solve(vis, 1).time[1])')
    np.testing.assert_array_equal(column("a.ms", "NEW"), column("a.ms", "DATA"))
    assert numbers(printed) == pytest.approx([expected.mean()], abs=1e-5)


def test_a_sidereal_time_is_refused(refusal):
    set_keywords(make_set("a.ms"), "TIME", MEASINFO={"type": "epoch", "Ref": "LAST"})
    assert "scale LAST" in refusal(READ)


def test_units_are_converted(rille):
    before = contents(make_set("a.ms"))
    for path, name, unit, factor in [
        ("a.ms", "UVW", ["km"] * 3, 1e3),
        ("a.ms/SPECTRAL_WINDOW", "CHAN_FREQ", ["MHz"], 1e6),
        ("a.ms/FIELD", "PHASE_DIR", ["deg"] * 2, np.pi / 180),
    ]:
        put(path, **{name: column(path, name) / factor})
        set_keywords(path, name, QuantumUnits=unit)
    set_keywords("a.ms", "DATA", QuantumUnits=["K"])
    printed = rille(READ + IMAGE + "print(vis.uvw[1][1], vis.frequency[2], vis.centre.ra, vis.centre.dec)")
    assert numbers(printed) == pytest.approx([before["UVW"][0, 0], 101e6, 1, 0.9], rel=1e-12)
    assert fits.getval("image.fits", "BUNIT") == "K/BEAM"


def test_a_unit_of_another_kind_is_refused(refusal):
    set_keywords(make_set("a.ms"), "UVW", QuantumUnits=["s"] * 3)
    assert "UVW is in s" in refusal(READ)


@pytest.mark.parametrize("code, name", [(1, "LSRK"), (3, "BARYCENT"), (5, "TOPOCENT"), (6, "GALACTOC")])
def test_the_spectral_frame_reaches_images_and_uvfits(rille, code, name):
    put(make_set("a.ms") + "/SPECTRAL_WINDOW", MEAS_FREQ_REF=np.array([code]))
    rille(READ + IMAGE + 'vis:save "out.uvfits"')
    assert fits.getval("image.fits", "SPECSYS") == fits.getval("out.uvfits", "SPECSYS") == name


def test_windows_in_different_frames_are_not_joined(refusal):
    put(make_set("a.ms", windows=[[1e8, 1.01e8], [2e8, 2.01e8]]) + "/SPECTRAL_WINDOW", MEAS_FREQ_REF=np.array([1, 5]))
    assert "differ in their spectral frames" in refusal(READ)


def test_uvw_in_another_frame_are_refused(refusal):
    set_keywords(make_set("a.ms"), "UVW", MEASINFO={"type": "uvw", "Ref": "GALACTIC"})
    assert "uvw are in the frame GALACTIC" in refusal(READ)


def add_ephemeris(path, system):
    days = np.floor(START / 86400) + np.arange(-2.0, 4)
    values = {
        "MJD": (days, "d"),
        "RA": ((358.9 + 0.5 * np.arange(6)) % 360, "deg"),
        "DEC": (50 + days - days[0], "deg"),
    }
    values |= {"Rho": (np.full(6, 1e6), "AU"), "RadVel": (np.zeros(6), "AU/d")}
    keywords = lambda unit: {"UNIT": unit, "QuantumUnits": [unit]}  # noqa: E731
    description = [sets.tables.makescacoldesc(name, 0.0, keywords=keywords(unit)) for name, (_, unit) in values.items()]
    name = f"{path}/FIELD/EPHEM0_Comet_60000.tab"
    with sets.table(name, tabledesc=sets.tables.maketabdesc(description), nrow=len(days)) as ephemeris:
        for key, (cells, _) in values.items():
            ephemeris.putcol(key, cells)
        ephemeris.putkeywords({"VS_CREATE": "", "VS_DATE": "2020/01/01", "VS_VERSION": "1", "VS_TYPE": "comet"})
        ephemeris.putkeywords({"NAME": "Comet", "MJD0": days[0] - 1, "dMJD": 1.0, "posrefsys": system})
        ephemeris.putkeywords({"GeoDist": 0.0, "GeoLat": 0.0, "GeoLong": 0.0})
        ephemeris.putinfo({"type": "IERS", "subType": "Comet", "readme": ""})
    with edit(f"{path}/FIELD") as fields:
        fields.addcols(sets.tables.makescacoldesc("EPHEMERIS_ID", 0))
        fields.putcell("PHASE_DIR", 0, np.array([[2e-4, -1e-4]]))


def test_a_moving_centre_is_where_casa_has_it(rille, refusal):
    add_ephemeris(make_set("a.ms"), "ICRF/ICRS")
    with edit(make_set("b.ms") + "/FIELD") as fields:
        fields.putcell("NUM_POLY", 0, 1)
        fields.putcell("PHASE_DIR", 0, np.array([[1, 0.9], [1e-5, -2e-5]]))
    expected = casa(f"""
import casatools
opened, result = casatools.ms(), []
for path in ("a.ms", "b.ms"):
    opened.open(path)
    direction = opened.getfielddirmeas("PHASE_DIR", 0, {START + 10})
    result += [direction["m0"]["value"], direction["m1"]["value"]]
    opened.close()""")
    printed = rille("""for _, path in ipairs { "a.ms", "b.ms" } do
        local centre = rille.radio.read(path, { column = "DATA" }).centre
        print(centre.ra, centre.dec) end""")
    np.testing.assert_allclose(numbers(printed), np.mod(expected, 2 * np.pi), rtol=0, atol=1e-7)
    assert "this one moves" in refusal(READ + "rille.radio.sky({ { ra = 1, dec = 0.9, flux = 1 } }):predict(vis)")
    assert "this one moves" in refusal(READ + 'vis:save "out.uvfits"')


def test_an_apparent_ephemeris_gives_no_centre(rille):
    add_ephemeris(make_set("a.ms"), "APP")
    assert rille(READ + "print(vis.centre)") == "nil\n"


def test_a_set_is_read_without_the_tables_that_only_describe_it(rille):
    before = contents(make_set("a.ms"))
    for part in ("FEED", "HISTORY", "OBSERVATION"):
        shutil.rmtree(f"a.ms/{part}")
    np.testing.assert_array_equal(read(rille, "data"), before["DATA"])


def test_the_feeds_of_one_antenna_are_not_mixed(refusal):
    put(make_set("a.ms"), FEED1=np.arange(18) // 6)
    assert "several feeds" in refusal(READ)


def test_windows_with_other_rows_are_joined_and_go_back(rille):
    with sets.table(make_set("whole.ms", "any shape", [[1e8, 1.01e8], [2e8, 2.01e8, 2.02e8]])) as whole:
        whole.selectrows([row for row in range(36) if row not in (1, 8, 35)]).copy("a.ms", deep=True).close()
        data = [[whole.getcell("DATA", row) for row in range(36) if row // 6 % 2 == k] for k in range(2)]
    expected, flag = np.concatenate(data, axis=1), np.zeros((18, 5, 4), bool)
    flag[1, :2] = flag[2, 2:] = flag[17, 2:] = True
    np.testing.assert_array_equal(read(rille, "flag"), flag)
    np.testing.assert_array_equal(read(rille, "data"), np.where(flag, 0, expected))
    rille(READ + 'vis:with({ data = 3 * vis.data }):save("a.ms", { column = "NEW" })')
    with sets.table("a.ms") as saved:
        for row in saved.row(["DATA", "NEW", "FLAG"]):
            np.testing.assert_array_equal(row["NEW"], 3 * row["DATA"])
            assert not row["FLAG"].any()


def test_overlapping_windows_go_back_as_they_came(rille):
    make_set("a.ms", windows=[[1e8, 1.01e8], [1.01e8, 1.02e8]])
    rille(READ + 'vis:with({ data = -vis.data }):save("a.ms", { column = "BOTH" })')
    rille("""local vis = rille.radio.read("a.ms", { column = "DATA", window = 2 })
        vis:with({ data = -vis.data }):save("a.ms", { column = "SECOND" })""")
    data, window = column("a.ms", "DATA"), column("a.ms", "DATA_DESC_ID")
    np.testing.assert_array_equal(column("a.ms", "BOTH"), -data)
    np.testing.assert_array_equal(column("a.ms", "SECOND"), np.where(window[:, None, None] == 1, -data, data))


def test_a_new_column_starts_as_its_source_and_a_model_as_zeros(rille):
    before = contents(make_set("a.ms", fields=2))
    rille("""local vis = rille.radio.read("a.ms", { column = "CORRECTED_DATA", field = 2 })
        vis = vis:select { channels = rille.array { 4, 2 } }
        for _, name in ipairs { "NEW", "MODEL_DATA" } do
          vis:with({ data = rille.ones_like(vis.data) }):save("a.ms", { column = name })
        end""")
    is_ours = (before["FIELD_ID"] == 1)[:, None, None] & (np.arange(4) % 2 == 1)[:, None] & np.ones(4, bool)
    changes = {"NEW": np.where(is_ours, 1, before["CORRECTED_DATA"]), "MODEL_DATA": is_ours.astype("c8")}
    sets.assert_same(before | changes, contents("a.ms"))


def test_the_keywords_of_the_beam_follow_the_values(rille, refusal):
    set_keywords(make_set("a.ms"), "CORRECTED_DATA", LOFAR_APPLIED_BEAM_MODE="Full", OWN="kept")
    rille('rille.radio.read("a.ms", { column = "CORRECTED_DATA" }):save("a.ms", { column = "NEW" })')
    over = ':save("a.ms", { column = "CORRECTED_DATA", overwrite = true })'
    assert "differ in the beam" in refusal(READ + "vis:select({ channels = 1 })" + over)
    rille(READ + "vis" + over)
    with sets.table("a.ms") as saved:
        assert saved.getcolkeywords("NEW") == {"LOFAR_APPLIED_BEAM_MODE": "Full", "OWN": "kept"}
        assert saved.getcolkeywords("CORRECTED_DATA") == {"OWN": "kept"}


def test_a_model_undoes_neither_the_flags_nor_the_weights_of_a_calibration(rille):
    before = contents(make_set("a.ms"))
    script = """vis:with({ weight = 4 * vis.weight }):add_flags({ rows = 1 })
        :save("a.ms", { column = "CORRECTED_DATA", overwrite = true })
        vis:save("a.ms", { column = "MODEL_DATA", overwrite = true })"""
    for _ in range(2):
        rille(READ + script)
        np.testing.assert_allclose(column("a.ms", "WEIGHT_SPECTRUM"), 4 * before["WEIGHT_SPECTRUM"], rtol=1e-6)
        np.testing.assert_allclose(read(rille, "weight"), before["WEIGHT_SPECTRUM"], rtol=1e-6)
        assert np.flatnonzero(column("a.ms", "FLAG").any(axis=(1, 2))).tolist() == [0]


def test_a_copy_of_the_raw_data_leaves_calibrated_weights_alone(rille, refusal):
    raw = contents(make_set("a.ms"))["WEIGHT_SPECTRUM"]
    save = 'vis:with({ weight = %d * vis.weight }):save("a.ms", { column = "%s", overwrite = true, weights = %s })'
    rille(READ + save % (4, "CORRECTED_DATA", "nil"))
    rille(READ + save % (1, "BACKUP", "nil"))
    rille(READ + save % (2, "MODEL_DATA", "nil"))
    rille(READ + save % (3, "RESIDUAL", '"keep"'))
    assert "would replace those of CORRECTED_DATA" in refusal(READ + save % (9, "OTHER", "nil"))
    np.testing.assert_allclose(column("a.ms", "WEIGHT_SPECTRUM"), 4 * raw, rtol=1e-6)
    np.testing.assert_allclose(read(rille, "weight", 'column = "BACKUP"'), raw, rtol=1e-6)
    rille(READ + save % (9, "BACKUP", '"replace"'))
    np.testing.assert_allclose(read(rille, "weight", 'column = "BACKUP"'), 9 * raw, rtol=1e-6)


def test_calibrated_data_do_not_inherit_the_unit_of_the_raw(rille):
    set_keywords(make_set("a.ms"), "DATA", QuantumUnits=["K"])
    rille(READ + 'vis:save("a.ms", { column = "COPY" })')
    rille(READ + 'rille.gains.solution(vis, 2):apply(vis):save("a.ms", { column = "NEW" })')
    with sets.table("a.ms") as saved:
        assert [saved.getcolkeywords(name) for name in ("COPY", "NEW")] == [{"QuantumUnits": ["K"]}, {}]


def test_rows_go_back_by_the_names_of_their_antennas(rille):
    before = contents(make_set("a.ms"))
    dp3("msin=a.ms", "msout=b.ms", "steps=[filter]", "filter.baseline=!A0", "filter.remove=true")
    rille("""local vis = rille.radio.read("b.ms")
        vis:with({ data = -vis.data, uvw = false }):save("a.ms", { column = "NEW" })""")
    signs = np.where(before["ANTENNA1"] == 0, 1, -1)[:, None, None]
    np.testing.assert_array_equal(column("a.ms", "NEW"), signs * before["DATA"])


def test_a_row_whose_uvw_differ_between_windows_stays_apart(rille):
    before = contents(make_set("a.ms", windows=[[1e8, 1.01e8], [2e8, 2.01e8], [3e8, 3.01e8]]))
    before["UVW"][[7, 13, 50]] += 0.5
    put("a.ms", UVW=before["UVW"])
    flag, uvw, data = (read(rille, name) for name in ("flag", "uvw", "data"))
    assert len(flag) == 18 + 3
    for window in range(3):
        is_stored, is_read = before["DATA_DESC_ID"] == window, ~flag[:, 2 * window, 0]
        stored = np.c_[before["UVW"], before["DATA"][:, 0, 0].real][is_stored]
        found = np.c_[uvw, data[:, 2 * window, 0].real][is_read]
        assert sorted(map(tuple, found)) == sorted(map(tuple, stored))
    rille(READ + 'vis:with({ data = -vis.data }):save("a.ms", { column = "NEW" })')
    sets.assert_same(before | {"NEW": -before["DATA"]}, contents("a.ms"))


def test_flags_are_cleared_only_on_request(rille):
    put(make_set("a.ms"), FLAG_ROW=np.arange(18) < 2)
    clear = "vis:select({ rows = 1, channels = 1 }):with({ flag = false })"
    rille(READ + clear + ':save("a.ms", { column = "NEW", flags = "replace" })')
    expected = np.zeros((18, 4, 4), bool)
    expected[0, 1:] = True
    np.testing.assert_array_equal(column("a.ms", "FLAG"), expected)
    np.testing.assert_array_equal(column("a.ms", "FLAG_ROW"), np.arange(18) == 1)


def test_raw_data_keep_their_weights_when_casa_calibrates_those(rille):
    sets.remove_columns(make_set("a.ms"), "CORRECTED_DATA", "WEIGHT_SPECTRUM")
    put("a.ms", SIGMA=np.full((18, 4), 0.5), WEIGHT=np.full((18, 4), 4.0))
    casa("""
from casatasks import applycal, gencal
gencal("a.ms", "gains", caltype="amp", parameter=[2.0])
applycal("a.ms", gaintable="gains", calwt=True)""")
    np.testing.assert_allclose(read(rille, "weight"), 4)
    np.testing.assert_allclose(read(rille, "weight", 'column = "CORRECTED_DATA"'), 64)


def test_casa_splits_each_column_with_its_own_weights(rille):
    sets.remove_columns(make_set("a.ms", "standard"), "CORRECTED_DATA")
    before = contents("a.ms")
    changes = "{ data = vis.data / 2, weight = 4 * vis.weight }"
    rille(READ + f'vis:with({changes}):add_flags({{ rows = 3 }}):save("a.ms", {{ column = "CORRECTED_DATA" }})')
    casa("""
from casatasks import split
split("a.ms", "raw.ms", datacolumn="data")
split("a.ms", "corrected.ms", datacolumn="corrected")""")
    for path, gain in [("raw.ms", 1), ("corrected.ms", 2)]:
        np.testing.assert_array_equal(column(path, "DATA"), before["DATA"] / gain)
        np.testing.assert_allclose(column(path, "SIGMA_SPECTRUM") ** -2, before["WEIGHT_SPECTRUM"] * gain**2, rtol=1e-5)
        assert np.flatnonzero(column(path, "FLAG").any(axis=(1, 2))).tolist() == [2]


def test_a_multi_ms_that_casa_made_takes_a_column_as_a_whole(rille, refusal):
    make_set("whole.ms", windows=[[1e8, 1.01e8], [2e8, 2.01e8]])
    casa('from casatasks import partition\npartition("whole.ms", "a.ms", separationaxis="spw", numsubms=2)')
    part = 'local path = rille.glob("a.ms/SUBMSS/*")[1]; rille.radio.read(path):save(path, { column = "MODEL_DATA" })'
    assert "it is a part of" in refusal(part)
    rille(READ + 'vis:with({ data = 2 * vis.data }):save("a.ms", { column = "MODEL_DATA" })')
    np.testing.assert_array_equal(column("a.ms", "MODEL_DATA"), 2 * column("a.ms", "DATA"))


@pytest.mark.parametrize("name", ["MODEL_DATA", "PEELED"])
def test_a_column_that_only_another_field_has_filled_keeps_those_cells(rille, name):
    field = column(make_set("a.ms", fields=3), "FIELD_ID")
    filled = np.full((4, 4), 7 + 2j, "c8")
    with edit("a.ms") as opened:
        sets.add_column(opened, name, 0j)
        for row in np.flatnonzero(field == 2):
            opened.putcell(name, row, filled)
    rille(f'rille.radio.read("a.ms", {{ column = "DATA", field = 2 }}):save("a.ms", {{ column = "{name}" }})')
    with sets.table("a.ms") as opened:
        for row in np.flatnonzero(field > 0):
            expected = filled if field[row] == 2 else opened.getcell("DATA", row)
            np.testing.assert_array_equal(opened.getcell(name, row), expected)


def test_one_filled_cell_among_the_rows_needs_overwrite(refusal):
    with edit(make_set("a.ms")) as opened:
        sets.add_column(opened, "PEELED", 0j)
        opened.putcell("PEELED", 5, np.ones((4, 4), "c8"))
    assert "overwrite = true" in refusal(READ + 'vis:save("a.ms", { column = "PEELED" })')
