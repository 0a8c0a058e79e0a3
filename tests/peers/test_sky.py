"""Sky models: Rille predicts what DP3 predicts from the same file, or refuses the file."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from casacore.tables import table

BASIC = "format = Name, Type, Ra, Dec, I"
PLACE = "01:39:41.3, +32.54.20"
PATCHED = "format = Name, Type, Patch, Ra, Dec, I"
PARTS = "format = Name, Type, Rah, Ram, Ras, Decd, Decm, Decs, I"
SHAPE = "MajorAxis, MinorAxis, Orientation, OrientationIsAbsolute"
SPECTRUM = "ReferenceFrequency, SpectralIndex, LogarithmicSI"
ROTATION = f"Q, U, V, RotationMeasure, ReferenceWavelength, {SPECTRUM}"


def source(columns, values, kind="POINT", flux=10):
    return f"{BASIC}, {columns}\ns, {kind}, {PLACE}, {flux}, {values}"


# Rotated sources have a V, since DP3 6.6 drops the rotated Q and U of a sky with no other polarisation.
MODELS = {
    "no header": f"s, POINT, {PLACE}, 10, 1, 2, 3",
    "header in a comment": f"# (Name, Type, I, Ra, Dec) = format\ns, POINT, 10, {PLACE}",
    "blanks": "format = Name Type Ra Dec I\ns POINT 01:39:41.3 +32.54.20 10",
    "angles": f"""{BASIC}
a, POINT, 24.9deg, 32.9deg, 1
b, POINT, 0.435, 0.574rad, 2
c, POINT, 01h39m41.3s, 32d54m20s, 3
d, POINT, 24.55.19.5, -00.30.10, 4
e, POINT, 1.66h, 33.00.00, 5
f, POINT, -00:10:00, 33.00.00, 6""",
    "parts": f"""{PARTS}
a, POINT, 1, 39, 41.3, 32, 54, 20, 1
b, POINT, 1, 39, , -2, 54, 20, 2
c, POINT, -1, 39, 41.3, 0, -54, -20, 3""",
    "parts in degrees": "format = Name, Type, Rad, Ram, Dech, Decm, I\ns, POINT, 24, 55, 2, 11, 10",
    "J2000": source("RefType", "J2000"),
    "default": source("ReferenceFrequency='60e6', SpectralIndex='[-0.7, 0.2]'", ""),
    "fixed": source("ReferenceFrequency=fixed'60e6', SpectralIndex", "-0.7"),
    "fixed list": source("SpectralIndex=fixed'[-0.7, 0.2]', ReferenceFrequency='6e7', Q", ", 2"),
    "ignored": source("dummy, Category, , Notes, Q", "1, 2, 3, 5, 4"),
    "quotes": source(SPECTRUM, "'60e6', \"[-0.7, 0.2]\", true"),
    "gaps in a spectrum": source(SPECTRUM, "60e6, [, 0.3, , 0.5], true"),
    "polynomial": source(f"Q, U, V, {SPECTRUM}", "1, 2, 3, 60e6, [-0.7, 0.2], false"),
    "flat Q and U": source(f"Q, U, V, {SPECTRUM}", "1, 2, 3, 60e6, [-0.7, 0.2], true"),
    "rotation at a frequency": source(ROTATION, "1, 2, 3, 5, , 130e6, [-0.7]"),
    "rotation of a polynomial": source(ROTATION, "1, 2, 3, 5, , 60e6, [-0.7, 0.3], false"),
    "rotation at a wavelength": source(ROTATION, "1, -2, 3, 5, 2.0, 60e6, [-0.7, 0.3]"),
    "rotation at wavelength 0": source(ROTATION, "-1, 2, 3, 5, 0"),
    "rotation of 0": source(ROTATION, "1, 2, 3, 0, , 60e6, [-0.7]"),
    "rotation of a negative flux": source(ROTATION, "1, 2, 3, 5, 2.0", flux=-10),
    "fraction": source("V, PolarizedFraction, PolarizationAngle, RotationMeasure", "3, 0.2, 0.3, 5"),
    "Gaussian": source(SHAPE, "9, 3, 30, false", "GAUSSIAN"),
    "absolute Gaussian": source(SHAPE, "9, 3, 30, true", "GAUSSIAN"),
    "Gaussian with gaps": source(SHAPE, "9", "GAUSSIAN"),
    "point with axes": source(SHAPE, "9, 3, 30"),
    "repeated names": f"{BASIC}\ns, POINT, {PLACE}, 4\ns, POINT, 24deg, 33deg, 6",
    "repeated patches": f"""{PATCHED}
, , p
a, POINT, p, {PLACE}, 4
, , p
a, POINT, p, 24deg, 33deg, 6""",
    "WSClean": """Format = Name, Type, Ra, Dec, I, SpectralIndex, LogarithmicSI, \
ReferenceFrequency='125584411.621094', MajorAxis, MinorAxis, Orientation
s0c0,POINT,01:38:11.2,33.05.10.5,0.8,[-0.3,0.07],false,125584411.621094,,,
s1c0,GAUSSIAN,01:37:01.9,33.19.00.1,-0.2,[0.1,-0.01],false,125584411.621094,8.3,8.3,0""",
    "PyBDSF": """format = Name, Type, Patch, Ra, Dec, I, Q, U, V, MajorAxis, MinorAxis, Orientation, \
ReferenceFrequency='1.5e+08', SpectralIndex='[]'

, , field_patch_s0, 00:00:00, +00.00.00
field_w0_i0_s0_g0, GAUSSIAN, field_patch_s0, 1:38:11.20, +33.5.10.50, 2.1e+00, 0.0, 0.0, 0.0, \
7.5e+00, 0.0e+00, 1.2e+02, 1.5e+08, [-8.0e-01]""",
    "LSMTool": """FORMAT = Name, Type, Patch, Ra, Dec, I, SpectralIndex='[]', LogarithmicSI, \
ReferenceFrequency='148240661.6', MajorAxis, MinorAxis, Orientation, OrientationIsAbsolute

# LSMTool history:
# 2024-01-01 10:00:00: GROUP (algorithm = 'single')

 , , Patch_1, 1:38:00.0, 33.0.0.0
s0, GAUSSIAN, Patch_1, 1:38:11.2, 33.5.10.5, 3.0, [-0.8, 0.0], True, 148240661.6, 9.0, 4.0, 70.0, True
s1, POINT, Patch_1, 1:37:11.2, 33.1.10.5, 1.0, [], False, 148240661.6, 0.0, 0.0, 0.0, False""",
}

# DP3 refuses these too, and Rille's message must have the word.
REFUSED = {
    "RefType": source("RefType", "B1950"),
    "ReferenceWavelength": source("Q, U, RotationMeasure", "1, 2, 5"),
    "PolarizedFraction": source("Q, U, PolarizedFraction, PolarizationAngle, RotationMeasure", "1, 2, 0.2, 0.3, 5"),
    "ReferenceFrequency": source("SpectralIndex", "[-0.7]"),
    "Rah": source("Rah", "1"),
    "colons": f"{BASIC}\ns, POINT, 01:39:41.3, 32:54:20, 10",
    "not declared": f"{PATCHED}\ns, POINT, p, {PLACE}, 10",
}


@pytest.fixture
def dp3(unpack):
    """Runs one step of DP3 on the first time of a real LOFAR set and a model, into out.ms."""
    unpack("raw_radio/tNDPPP-generic.MS.tgz", "in.ms")

    def run(model, step, *settings):
        Path("model.skymodel").write_text(model + "\n")
        command = [Path(sys.executable).with_name("DP3.py"), "msin=in.ms", "msin.ntimes=1"]
        command += ["msout=out.ms", f"steps=[{step}]", f"{step}.sourcedb=model.skymodel", *settings]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("form", MODELS)
def test_prediction_is_that_of_dp3(form, dp3, rille):
    done = dp3(MODELS[form], "predict")
    assert done.returncode == 0, done.stderr
    with table("out.ms", ack=False) as rows:
        expected = rows.getcol("DATA")
    rille("""
        local vis, sky = rille.radio.read "out.ms", rille.radio.read_sky "model.skymodel"
        rille.save("model.npy", sky:predict(vis, { directions = "merged" })[1])
    """)
    scale = np.abs(expected).max()
    assert scale > 0.1
    np.testing.assert_allclose(np.load("model.npy"), expected, rtol=0, atol=2e-5 * scale)


@pytest.mark.parametrize("word", REFUSED)
def test_both_refuse(word, dp3, refusal):
    assert dp3(REFUSED[word], "predict").returncode != 0
    assert word in refusal('rille.radio.read_sky "model.skymodel"')


def test_directions_lie_where_dp3_puts_them(dp3, rille):
    # The patches are compact, since DP3's declination has an error of their size squared.
    model = f"""{PATCHED}
, , bright, 00:00:00, +00.00.00
a, POINT, bright, 20deg, 30deg, 3
b, POINT, bright, 20.1deg, 30.1deg, 1
, , cleaned, 10deg, 10deg
c, POINT, cleaned, 359.97deg, 30deg, 3
d, POINT, cleaned, 0.03deg, 30.05deg, -1
lone, POINT, , 25deg, 33deg, 2"""
    done = dp3(model, "ddecal", "ddecal.h5parm=dp3.h5", "ddecal.maxiter=1")
    assert done.returncode == 0, done.stderr
    rille("""
        local vis, sky = rille.radio.read "in.ms", rille.radio.read_sky "model.skymodel"
        rille.gains.solve(vis, sky, { max_iterations = 1 }):save "rille.h5"
    """)
    with h5py.File("dp3.h5") as theirs, h5py.File("rille.h5") as ours:
        expected, found = (dict(file["sol000/source"][:].tolist()) for file in (theirs, ours))
    assert len(expected) == 3 and found.keys() == expected.keys()
    for name, place in expected.items():
        np.testing.assert_allclose(np.exp(1j * found[name]), np.exp(1j * place), atol=1e-6)
