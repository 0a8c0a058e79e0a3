"""Small Measurement Sets that python-casacore writes, in any storage layout, and what they hold."""

import hashlib
from pathlib import Path

import numpy as np
from casacore import tables

START = 5.2e9
ANTENNAS = 4
LOFAR_CORE = np.array([3826577.0, 461022.0, 5064892.0])
SAMPLE_COLUMNS = {"DATA": 0j, "CORRECTED_DATA": 0j, "WEIGHT_SPECTRUM": 0.0}
DYSCO = {
    "dataBitCount": 10,
    "weightBitCount": 12,
    "distribution": "TruncatedGaussian",
    "normalization": "AF",
    "studentTNu": 0.0,
    "distributionTruncation": 2.5,
}


def table(path, **options):
    return tables.table(str(path), ack=False, **options)


def edit(path):
    return table(path, readonly=False)


def column(path, name):
    with table(path) as opened:
        return opened.getcol(name)


def put(path, **columns):
    with edit(path) as opened:
        for name, values in columns.items():
            opened.putcol(name, values)


def contents(path):
    """Every column that has cells, by name."""
    with table(path) as opened:
        return {name: opened.getcol(name) for name in opened.colnames() if opened.iscelldefined(name, 0)}


def assert_same(expected, found):
    assert sorted(expected) == sorted(found)
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def fingerprint(path):
    """The files of a set with their content, but for the lock files, which readers write to."""
    files = (file for file in Path(path).rglob("*") if file.name != "table.lock")
    return {str(file): file.is_file() and hashlib.sha1(file.read_bytes()).hexdigest() for file in files}


def assert_tidy(path):
    """It has no draft, no link, and no file of a storage manager that it does not use."""
    with table(path) as opened:
        live = {f"table.f{manager['SEQNR']}" for manager in opened.getdminfo().values()}
    for file in Path(path).iterdir():
        assert not file.name.startswith(".") and not file.is_symlink(), file
        assert not file.name.startswith("table.f") or file.name.split("_")[0].rstrip("i") in live, file


def add_column(opened, name, value, shape=None, manager="TiledShapeStMan"):
    kind = "complex" if isinstance(value, complex) else "float"
    description = tables.makearrcoldesc(name, value, ndim=2, shape=shape or [], valuetype=kind)
    specification = {"DEFAULTTILESHAPE": np.array([4, 4, 16], "i4")}
    opened.addcols(description, {"TYPE": manager, "NAME": "Of" + name, "SPEC": specification})


def add_sample_columns(opened, layout, shape):
    """The layout says which storage managers hold the data and the weights."""
    if layout in ("tiled", "any shape"):
        for name, value in SAMPLE_COLUMNS.items():
            fixed = layout == "tiled"
            add_column(opened, name, value, fixed and shape, "TiledColumnStMan" if fixed else "TiledShapeStMan")
        return
    descriptions = [
        tables.makearrcoldesc(
            name, value, shape=shape, options=5, valuetype="complex" if isinstance(value, complex) else "float"
        )
        for name, value in SAMPLE_COLUMNS.items()
    ]
    manager = {
        "standard": {},
        "incremental": {"TYPE": "IncrementalStMan", "NAME": "Incremental", "SPEC": {}},
        "shared tiles": {"TYPE": "TiledColumnStMan", "NAME": "Tiles", "SPEC": {"DEFAULTTILESHAPE": [4, 4, 16]}},
        "dysco": {"TYPE": "DyscoStMan", "NAME": "Dysco", "SPEC": DYSCO},
    }[layout]
    opened.addcols(tables.maketabdesc(descriptions), manager, addtoparent=False)


def fill(path, rows):
    with edit(path) as opened:
        opened.addrows(len(rows))
        for number, row in enumerate(rows):
            for name, value in row.items():
                opened.putcell(name, number, value)


def add_tables(path, windows, fields):
    offsets = np.random.default_rng(1).uniform(-300, 300, (ANTENNAS, 3))
    fill(
        f"{path}/ANTENNA",
        [
            {"NAME": f"A{k}", "POSITION": LOFAR_CORE + offset, "MOUNT": "ALT-AZ", "DISH_DIAMETER": 25.0}
            for k, offset in enumerate(offsets)
        ],
    )
    feed = {"NUM_RECEPTORS": 2, "POLARIZATION_TYPE": ["X", "Y"], "RECEPTOR_ANGLE": np.array([0, np.pi / 2])}
    feed |= {"BEAM_OFFSET": np.zeros((2, 2)), "POL_RESPONSE": np.eye(2, dtype="c8"), "SPECTRAL_WINDOW_ID": -1}
    fill(f"{path}/FEED", [{"ANTENNA_ID": k, **feed} for k in range(ANTENNAS)])
    directions = ("PHASE_DIR", "DELAY_DIR", "REFERENCE_DIR")
    fill(
        f"{path}/FIELD",
        [
            {"NAME": f"f{k}", "TIME": START, **{name: np.array([[1.0 + k, 0.9]]) for name in directions}}
            for k in range(fields)
        ],
    )
    widths = ("CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION")
    fill(
        f"{path}/SPECTRAL_WINDOW",
        [
            {"NUM_CHAN": len(band), "CHAN_FREQ": np.array(band), "REF_FREQUENCY": band[0], "MEAS_FREQ_REF": 5}
            | {name: np.full(len(band), 1e6) for name in widths}
            for band in windows
        ],
    )
    fill(f"{path}/DATA_DESCRIPTION", [{"SPECTRAL_WINDOW_ID": k} for k in range(len(windows))])
    pairs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    fill(f"{path}/POLARIZATION", [{"NUM_CORR": 4, "CORR_TYPE": np.array([9, 10, 11, 12]), "CORR_PRODUCT": pairs}])
    fill(f"{path}/OBSERVATION", [{"TELESCOPE_NAME": "WSRT", "TIME_RANGE": np.array([START, START + 100])}])
    return offsets


def make_set(path, layout="tiled", windows=((100e6, 101e6, 102e6, 103e6),), fields=1, steps=3, start=START):
    """Random data and weights, with no flags. Rows run by time, field, window and baseline."""
    tables.default_ms(str(path)).close()
    offsets = add_tables(path, windows, fields)
    first, second = np.triu_indices(ANTENNAS, 1)
    step, field, window, baseline = np.indices((steps, fields, len(windows), len(first))).reshape(4, -1)
    count, shape = len(step), [len(windows[0]), 4]
    random = np.random.default_rng(2)
    with edit(path) as opened:
        opened.addrows(count)
        labels = {"ANTENNA1": first[baseline], "ANTENNA2": second[baseline], "FIELD_ID": field, "DATA_DESC_ID": window}
        labels |= {"TIME": start + 10.0 * step, "TIME_CENTROID": start + 10.0 * step, "STATE_ID": np.full(count, -1)}
        labels |= {"INTERVAL": np.full(count, 10.0), "EXPOSURE": np.full(count, 9.0)}
        labels |= {"UVW": (offsets[first] - offsets[second])[baseline] + step[:, None]}
        labels |= {"WEIGHT": np.ones((count, 4)), "SIGMA": np.ones((count, 4))}
        for name, values in labels.items():
            opened.putcol(name, values)
        add_sample_columns(opened, layout, shape)
        for row in range(count):
            shape = (len(windows[window[row]]), 4)
            opened.putcell("FLAG", row, np.zeros(shape, bool))
            opened.putcell("WEIGHT_SPECTRUM", row, random.uniform(1, 2, shape).astype("f4"))
            for name in ("DATA", "CORRECTED_DATA"):
                opened.putcell(name, row, (random.normal(size=shape) + 1j * random.normal(size=shape)).astype("c8"))
    return str(path)


def remove_columns(path, *names):
    with edit(path) as opened:
        opened.removecols(list(names))


def make_joined(path, layout="tiled"):
    """A set that joins two others, as CASA's multi-MS does. Gives those."""
    parts = [make_set(f"part{k}.ms", layout, start=START + 100 * k) for k in range(2)]
    with tables.table(parts, ack=False) as joined:
        joined.rename(str(path))
    return parts
