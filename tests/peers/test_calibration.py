"""From a real LOFAR set to its image, with Rille's results handed to DP3 and WSClean."""

import subprocess

import numpy as np
import pytest
from astropy.io import fits
from conftest import PROGRAM, ROOT
from programs import dp3, wsclean
from sets import column, remove_columns

IMAGING = "-size 128 128 -scale 20asec -weight natural -use-wgridder -wgridder-accuracy 1e-6 -no-small-inversion"


@pytest.fixture
def calibrated(rille, data, unpack):
    """Rille has solved, and saved gains.h5 and the column CORRECTED_DATA of ours.ms. theirs.ms is still raw."""
    for name in ("ours.ms", "theirs.ms"):
        remove_columns(unpack("raw_radio/tNDPPP-generic.MS.tgz", name), "CORRECTED_DATA")
    rille(f"""
        local vis = rille.radio.read "ours.ms"
        local sky = rille.radio.read_sky "{data}/raw_radio/foursources.skymodel"
        local options = {{ directions = "merged", solint = 2, nchan = 4 }}
        local solution = rille.gains.solve(vis:add_flags {{ antennas = 3 }}, sky, options)
        solution:save "gains.h5"
        local corrected = solution:apply(vis)
        corrected:save("ours.ms", {{ column = "CORRECTED_DATA" }})
        rille.imaging.dirty(corrected, {{ size = 128, pixel = "20arcsec", dtype = "float64" }}):save "ours.fits" """)


def test_dp3_applies_the_solution_as_rille_does(calibrated):
    raw_flags = column("theirs.ms", "FLAG")
    steps = [
        "apply.type=applycal",
        "apply.parmdb=gains.h5",
        "apply.steps=[amplitude,phase]",
        "apply.updateweights=true",
    ]
    steps += [f"apply.{name}.correction={name}000" for name in ("amplitude", "phase")]
    dp3("msin=theirs.ms", "msout=.", "msout.datacolumn=CORRECTED_DATA", "steps=[apply]", *steps)
    flags = column("theirs.ms", "FLAG")
    np.testing.assert_array_equal(column("ours.ms", "FLAG"), flags)
    assert raw_flags.sum() < flags.sum() < 0.7 * flags.size
    for name in ("CORRECTED_DATA", "WEIGHT_SPECTRUM"):
        ours, theirs = (column(path, name)[~flags] for path in ("ours.ms", "theirs.ms"))
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, equal_nan=False, err_msg=name)


def test_wsclean_images_the_saved_column_as_rille_does(calibrated):
    wsclean(*IMAGING.split(), "-name", "theirs", "ours.ms")
    (ours, header), (theirs, their_header) = (
        fits.getdata(name, header=True) for name in ("ours.fits", "theirs-dirty.fits")
    )
    assert np.abs(ours - theirs).max() <= 1e-3 * np.abs(theirs).max()
    for key in ("CRPIX1", "CRPIX2", "CDELT1", "CDELT2", "CRVAL2", "CRVAL3"):
        assert header[key] == pytest.approx(their_header[key], rel=1e-9)


def test_dp3_goes_on_from_the_saved_column(calibrated):
    dp3("msin=ours.ms", "msin.datacolumn=CORRECTED_DATA", "msout=copy.ms", "steps=[]")
    good = ~column("ours.ms", "FLAG").any(axis=2)
    np.testing.assert_array_equal(column("copy.ms", "DATA")[good], column("ours.ms", "CORRECTED_DATA")[good])


def test_the_example_images_the_corrected_data(calibrated):
    words = [PROGRAM, ROOT / "scripts/examples/image.lua", "ours.ms", "size=128", "pixel=20arcsec", "weighting=natural"]
    done = subprocess.run([*words, "max_iterations=0", "out=example"], text=True, capture_output=True)
    assert done.returncode == 0 and "column CORRECTED_DATA" in done.stdout, done.stderr
    ours = fits.getdata("ours.fits")
    assert np.abs(fits.getdata("example-dirty.fits") - ours).max() <= 1e-3 * np.abs(ours).max()


def test_a_set_that_dp3_compressed_takes_a_column(rille, unpack):
    unpack("raw_radio/tNDPPP-generic.MS.tgz", "raw.ms")
    dp3("msin=raw.ms", "msout=a.ms", "msout.storagemanager=dysco", "steps=[]")
    before = {name: column("a.ms", name) for name in ("DATA", "WEIGHT_SPECTRUM")}
    rille("""local vis = rille.radio.read "a.ms"
        vis:with({ data = 2 * vis.data }):add_flags({ antennas = 2 }):save("a.ms", { column = "CORRECTED_DATA" })""")
    for name, values in (before | {"CORRECTED_DATA": 2 * before["DATA"]}).items():
        np.testing.assert_array_equal(column("a.ms", name), values)
    dp3("msin=a.ms", "msin.datacolumn=CORRECTED_DATA", "msout=b.ms", "steps=[average]", "average.freqstep=2")


def test_further_rounds_scale_the_weights_once(rille, unpack):
    remove_columns(unpack("raw_radio/tNDPPP-generic.MS.tgz", "a.ms"), "CORRECTED_DATA")
    raw, good = column("a.ms", "WEIGHT_SPECTRUM"), ~column("a.ms", "FLAG").any(axis=2)
    # Gains of 2 divide the data by 4. Only a round that starts from the last one adds to it.
    for source, gain, total in [("DATA", 2, 2), ("DATA", 3, 3), ("CORRECTED_DATA", 2, 6), ("DATA", 1, 1)]:
        rille(f"""local vis = rille.radio.read("a.ms", {{ column = "{source}" }})
            local solution = rille.gains.solve(vis, vis.data / {gain}^2, {{ quiet = true }})
            solution:apply(vis):save("a.ms", {{ column = "CORRECTED_DATA", overwrite = true }})""")
        left = good & ~column("a.ms", "FLAG").any(axis=2)
        assert left.sum() > 0.9 * good.sum()
        np.testing.assert_allclose(column("a.ms", "WEIGHT_SPECTRUM")[left], raw[left] * total**4, rtol=0.01)
        np.testing.assert_allclose(column("a.ms", "SIGMA_SPECTRUM")[left] ** -2.0, raw[left], rtol=1e-5)
