"""Tables of text, between Rille and pandas, NumPy and astropy."""

import json

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

# Prints a file's content as JSON, which Python reads with NaN and exact integers.
SHOW = r"""
local function show(value)
  if type(value) == "userdata" then value = value:totable() end
  if type(value) == "string" then
    return '"' .. value:gsub('[%c"\\]', function(c) return ("\\u%04x"):format(c:byte()) end) .. '"'
  elseif math.type(value) == "float" then
    return value ~= value and "NaN" or ("%.17g"):format(value)
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local parts, is_list = {}, value[1] ~= nil
  for key, item in pairs(value) do
    parts[is_list and key or #parts + 1] = (is_list and "" or show(key) .. ":") .. show(item)
  end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end
"""

COLUMNS = {
    "name": ["Vega", "two words", 'a "b", c', "µ Cep"],
    "code": ["007", "010", "123", "000"],
    "dec": ["-12:30:00", "+05:00:00", "-00:00:01.5", "+89:15:51"],
    "flux": [0.1, np.nan, -1e-300, 1250.0],
    "source_id": [2**53 + 1, -(2**63), 2**63 - 1, 0],
    "ok": [True, False, False, True],
}

LUA_COLUMNS = """{
  name = { "Vega", "two words", 'a "b", c', "µ Cep" },
  code = { "007", "010", "123", "000" },
  dec = { "-12:30:00", "+05:00:00", "-00:00:01.5", "+89:15:51" },
  flux = { 0.1, 0 / 0, -1e-300, 1250.0 },
  source_id = { (1 << 53) + 1, math.mininteger, math.maxinteger, 0 },
  ok = { true, false, false, true },
}"""

MATRIX = np.random.default_rng(1).normal(size=(5, 3))


@pytest.fixture
def load(rille):
    return lambda path: json.loads(rille(f"{SHOW} print(show((rille.load '{path}')))"))


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    "path, options",
    [("t.csv", {}), ("t.tsv", {"sep": "\t"}), ("t.csv", {"sep": ";", "decimal": ","})],
)
def test_reads_a_frame(load, path, options, index):
    pd.DataFrame(COLUMNS).to_csv(path, index=index, **options)
    np.testing.assert_equal(load(path), COLUMNS | ({"index": [0, 1, 2, 3]} if index else {}))


@pytest.mark.parametrize("index", [True, False])
def test_reads_a_frame_with_default_names(load, index):
    pd.DataFrame(MATRIX).to_csv("t.csv", index=index)
    columns = load("t.csv")
    np.testing.assert_equal(np.transpose([columns[name] for name in "012"]), MATRIX)


def test_a_heading_of_round_numbers_is_never_a_row(rille, refusal):
    pd.DataFrame(np.random.default_rng(0).random((5, 3)), columns=[1.4, 4.8, 8.4]).to_csv("a.csv", index=False)
    assert "may be a heading or data" in refusal('rille.load "a.csv"')
    pd.DataFrame([[34, 40], [28, 31]], index=["VLA", "MWA"], columns=[2019, 2020]).to_csv("b.csv")
    assert float(rille('print(rille.load("b.csv")["2020"]:sum())')) == 71


def test_asks_where_default_names_may_be_data(refusal):
    pd.DataFrame([[5, 7], [2, 9]]).to_csv("t.csv", index=False)
    assert "heading = true or false" in refusal("rille.load 't.csv'")


def test_keeps_missing_samples(load):
    for names in ["a"], ["a", "b"]:
        frame = pd.DataFrame({name: [1.5, np.nan, 3] for name in names})
        frame.to_csv("t.csv", index=False)
        np.testing.assert_equal(load("t.csv"), frame.to_dict("list"))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_reads_savetxt(load, delimiter):
    for values in MATRIX, MATRIX[:, 0]:
        np.savetxt("t.txt", values, delimiter=delimiter)
        np.testing.assert_equal(np.array(load("t.txt")), values)
    np.savetxt("t.txt", MATRIX, delimiter=delimiter, header="a run\nx y z", footer="the end")
    assert load("t.txt") == dict(zip("xyz", MATRIX.T.tolist(), strict=True))


@pytest.mark.parametrize("form", ["basic", "csv", "tab", "commented_header", "ecsv", "rdb"])
def test_reads_astropy(load, form):
    table = Table(COLUMNS)
    table["flux"] = MaskedColumn(table["flux"], mask=np.isnan(table["flux"]), unit="Jy")
    table.write("t.dat", format="ascii." + form)
    np.testing.assert_equal(load("t.dat"), COLUMNS)


@pytest.mark.parametrize("form", ["ipac", "fixed_width_two_line", "rst"])
def test_reads_fixed_columns(load, form):
    flux = MaskedColumn([0.5, 0, 2], mask=[False, True, False])
    names = ["Vega", "HD 1", "x"]
    Table({"name": names, "flux": flux}).write("t.txt", format="ascii." + form)
    np.testing.assert_equal(load("t.txt"), {"name": names, "flux": [0.5, np.nan, 2]})


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_reads_what_ecsv_declares(rille, load, delimiter):
    table = Table({"name": ["1E1", "Total"], "east": [1, 4], "north": [2.0, 5], "height": [3.0, 6]})
    table["east"].unit, table["north"].unit, table["height"].unit = "km", "km", "m"
    table["east"].description = "it's long, {unit: cm}, " * 9
    table["north"].meta = {"unit": "cm", "more": {"unit": "mm"}}
    table.write("t.ecsv", delimiter=delimiter)
    assert load("t.ecsv") == {name: table[name].tolist() for name in table.colnames}
    script = "print(table.concat(rille.radio.read_antennas('t.ecsv')[1].position, ' '))"
    assert [float(word) for word in rille(script).split()] == [1000, 2000, 3]


def test_reads_complex_savetxt(rille):
    values = MATRIX + 1j * MATRIX[::-1]
    np.savetxt("t.txt", values)
    rille("rille.save('a.npy', (rille.load 't.txt'))")
    np.testing.assert_array_equal(np.load("a.npy"), values, strict=True)


@pytest.mark.parametrize("path, separator", [("t.csv", ","), ("t.tsv", "\t"), ("t.txt", " ")])
def test_peers_read_columns(rille, path, separator):
    rille(f"rille.save('{path}', {LUA_COLUMNS})")
    frame = pd.read_csv(path, sep=separator, dtype={"code": str})
    pd.testing.assert_frame_equal(frame[list(COLUMNS)], pd.DataFrame(COLUMNS), rtol=1e-15, atol=0)
    table = Table.read(path, format="ascii.basic", delimiter=separator, converters={"code": str})
    for name in "name", "code", "dec", "flux", "source_id":
        np.testing.assert_equal(table[name].tolist(), COLUMNS[name])


def test_numpy_reads_arrays(rille):
    for values in MATRIX, MATRIX[:, 0], np.arange(6.0).reshape(2, 3):
        np.save("a.npy", values)
        rille("rille.save('t.txt', (rille.load 'a.npy'))")
        np.testing.assert_array_equal(np.loadtxt("t.txt"), values, strict=True)
