"""H5parm both ways with DP3 and LoSoTo, on a real LOFAR observation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from casacore.tables import table
from losoto.h5parm import h5parm

ALL_PATCHES = "[[CygA,source1,source2,source3]]"
OPEN = """
local vis = rille.radio.read "in.ms"
local sky = rille.radio.read_sky "sky.skymodel"
"""
CORRECT = """
local corrected = solution:apply(vis, { direction = %s })
rille.save("ours.npz", { data = corrected.data, flag = corrected.flag })
"""


def run(program, *arguments):
    environment = dict(os.environ, OPENBLAS_NUM_THREADS="1")
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, env=environment, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(autouse=True)
def observation(in_own_folder, unpack, data):
    unpack("raw_radio/tNDPPP-generic.MS.tgz", "in.ms")
    shutil.copy(data / "raw_radio/foursources.skymodel", "sky.skymodel")


def dp3_applies(corrections, direction=None, solset=None):
    """The data and flags after applycal with each of the tables of gains.h5 in turn."""
    arguments = [f"steps=[{','.join(f's{k}' for k in range(len(corrections)))}]"]
    for k, correction in enumerate(corrections):
        settings = {"type": "applycal", "parmdb": "gains.h5", "correction": correction}
        settings |= {"direction": direction, "solset": solset}
        settings["soltab"] = "[amplitude000,phase000]" if correction == "fulljones" else None
        arguments += [f"s{k}.{key}={value}" for key, value in settings.items() if value]
    run("DP3.py", "msin=in.ms", "msout=out.ms", "msout.overwrite=true", "numthreads=1", *arguments)
    with table("out.ms", ack=False) as result:
        return result.getcol("DATA"), result.getcol("FLAG")


def assert_agree(theirs, tolerance=1e-5):
    """Each sample is judged against the largest of its four products."""
    (data, flag), ours = theirs, np.load("ours.npz")
    np.testing.assert_array_equal(ours["flag"], flag)
    good = ~flag.any(axis=2)
    assert good.sum() > 100
    error = np.abs(ours["data"][good] - data[good]).max(axis=1)
    assert np.all(error <= tolerance * np.abs(data[good]).max(axis=1))


DIAGONAL = ["amplitude000", "phase000"]


@pytest.mark.parametrize(
    ("options", "corrections"),
    [
        ('mode = "scalar", solint = 4, nchan = 3', DIAGONAL),
        ('mode = "diagonal"', DIAGONAL),
        ('mode = "diagonal", solint = 5, nchan = 1', DIAGONAL),
        ('mode = "full_jones", solint = 2, nchan = 2', ["fulljones"]),
        ("phase_only = true, solint = 1, nchan = 4", ["phase000"]),
        ('mode = "scalar", phase_only = true, solint = 3', ["phase000"]),
        ('mode = "tec", solint = 4, nchan = 1', ["tec000"]),
        ('mode = "tec_and_phase", solint = 2, nchan = 1', ["tec000", "phase000"]),
    ],
)
def test_dp3_applies_what_rille_solves(rille, options, corrections):
    solve = f"rille.gains.solve(vis, sky, {{ max_iterations = 10, {options} }})"
    rille(f'{OPEN} local solution = {solve} solution:save "gains.h5" {CORRECT % 3}')
    assert_agree(dp3_applies(corrections, "[source2]"))


@pytest.mark.parametrize(
    ("products", "solint", "nchan", "slots"),
    [(1, 5, 2, 2), (2, 4, 2, 3), (2, 6, 3, 4), (4, 5, 1, 1), (4, 4, 2, 2)],
)
def test_uneven_grids_and_failed_gains(rille, products, solint, nchan, slots):
    """Seven channels make blocks of unequal size. Gains fail as NaN, infinity and zero."""
    run("DP3.py", "msin=in.ms", "msin.nchan=7", "msout=cut.ms", "steps=[]", "numthreads=1")
    shutil.rmtree("in.ms")
    os.rename("cut.ms", "in.ms")
    rille(f"""{OPEN}
    local grid = {{ solint = {solint}, nchan = {nchan}, slots = {{ 1, {slots} }},
                    directions = {{ "near", "the_longest_name" }} }}
    local shape = rille.gains.solution(vis, rille.ones({products}), grid).gains.shape
    local gains = rille.exp(6 * rille.i * rille.random.uniform(shape, {{ seed = 1 }}))
    if shape[5] == 4 then gains = gains * rille.array {{ 1, 0.2, 0.3, 2 }} end
    gains[{{ 1, 1, 2, 2, 1 }}] = rille.nan
    gains[{{ 1, 2, 3, -1, -1 }}] = math.huge
    gains[{{ -1, -1, 5, 2 }}] = 0
    local solution = rille.gains.solution(vis, gains, grid)
    solution:save "gains.h5" {CORRECT % 2}""")
    assert_agree(dp3_applies(["fulljones"] if products == 4 else DIAGONAL, "[the_longest_name]"))


def dp3_solves(step, mode, *more):
    own = ["s.h5parm=gains.h5", f"s.mode={mode}"]
    if step == "gaincal":
        own = ["s.parmdb=gains.h5", f"s.caltype={mode}"]
    common = ["msin=in.ms", "msout=", "numthreads=1", "steps=[s]", "s.sourcedb=sky.skymodel"]
    run("DP3.py", *common, f"s.type={step}", "s.maxiter=5", "s.solint=4", "s.nchan=3", *own, *more)


@pytest.mark.parametrize(
    ("step", "mode", "corrections"),
    [
        ("ddecal", "scalar", DIAGONAL),
        ("ddecal", "diagonalamplitude", ["amplitude000"]),
        ("ddecal", "diagonalphase", ["phase000"]),
        ("ddecal", "fulljones", ["fulljones"]),
        ("ddecal", "tec", ["tec000"]),
        ("ddecal", "tecandphase", ["tec000", "phase000"]),
        ("ddecal", "rotation", ["rotation000"]),
        ("ddecal", "rotation+diagonal", [*DIAGONAL, "rotation000"]),
        ("gaincal", "diagonal", DIAGONAL),
        ("gaincal", "scalarphase", ["phase000"]),
        ("gaincal", "fulljones", ["fulljones"]),
        ("gaincal", "tecandphase", ["tec000", "phase000"]),
    ],
)
def test_rille_applies_what_dp3_solves(rille, step, mode, corrections):
    has_several = step == "ddecal" and "rotation" not in mode
    dp3_solves(step, mode, *([f"s.directions={ALL_PATCHES}"] if "rotation" in mode else []))
    direction = '"source1"' if has_several else "nil"
    rille(f'{OPEN} local solution = rille.gains.read "gains.h5" {CORRECT % direction}')
    assert_agree(dp3_applies(corrections, "[source1]" if has_several else None), 1e-4)


def test_a_rotation_measure_is_refused_by_name(refusal):
    dp3_solves("ddecal", "faradayrotation", f"s.directions={ALL_PATCHES}")
    assert "rotationmeasure000 is none of" in refusal('rille.gains.read "gains.h5"')


def losoto_table(solset, kind, axes, seed):
    """Random values, of which some are flagged, in a table with these axes in this order."""
    generator = np.random.default_rng(seed)
    shape = [len(values) for values in axes.values()]
    scale = {"amplitude": 2, "phase": 3, "clock": 1e-8, "tec": 0.1}[kind]
    values, weights = scale * generator.uniform(0.3, 1, shape), generator.uniform(size=shape) > 0.05
    solset.makeSoltab(kind, axesNames=list(axes), axesVals=list(axes.values()), vals=values, weights=weights * 0.5)


def test_rille_applies_what_losoto_writes(rille):
    """Every second time and channel lies half way between two solutions."""
    with table("in.ms", ack=False) as main:
        time = np.unique(main.getcol("TIME"))[::2]
    with table("in.ms/SPECTRAL_WINDOW", ack=False) as window:
        freq = window.getcell("CHAN_FREQ", 0)[::2]
    with table("in.ms/ANTENNA", ack=False) as antennas:
        ant = antennas.getcol("NAME")[::-1]
    file = h5parm("gains.h5", readonly=False)
    solset, pol = file.makeSolset("calibrator"), ["XX", "YY"]
    losoto_table(solset, "amplitude", {"pol": pol, "ant": ant, "time": time, "freq": freq}, 1)
    losoto_table(solset, "phase", {"ant": ant, "time": time, "freq": freq}, 2)
    losoto_table(solset, "clock", {"time": time, "ant": ant, "pol": pol}, 3)
    losoto_table(solset, "tec", {"ant": ant, "time": time}, 4)
    file.close()
    rille(f'{OPEN} local solution = rille.gains.read "gains.h5" {CORRECT % "nil"}')
    assert_agree(dp3_applies([*DIAGONAL, "clock000", "tec000"]))


def test_losoto_reads_and_changes_what_rille_writes(rille):
    rille(f"""{OPEN}
    local solution = rille.gains.solve(vis, sky, {{ max_iterations = 5, solint = 2, nchan = 4 }})
    solution:save "gains.h5"
    rille.save("gains.npy", solution.gains)""")
    gains, file = np.load("gains.npy"), h5parm("gains.h5")
    solset = file.getSolset("sol000")
    phases = solset.getSoltab("phase000")
    assert phases.getAxesNames() == ["time", "freq", "ant", "dir", "pol"]
    assert list(phases.getAxisValues("ant"))[:2] == ["CS001HBA0", "CS002HBA0"]
    assert "CS001HBA0" in solset.getAnt() and "[source3]" in solset.getSou()
    np.testing.assert_allclose(phases.getValues(retAxesVals=False), np.angle(gains))
    weights = phases.getValues(retAxesVals=False, weight=True)
    np.testing.assert_array_equal(weights, np.isfinite(gains))
    file.close()
    Path("reset.parset").write_text("[r]\noperation = RESET\nsoltab = sol000/phase000\n")
    run("losoto", "gains.h5", "reset.parset")
    printed = rille("""local solution = rille.gains.read "gains.h5"
    print(solution.gains[solution.gains:isfinite()]:angle():abs():max(), solution:save "gains.h5")""")
    assert printed.split() == ["0.0", "sol001"]


def test_a_set_is_added_to_a_file_of_dp3(rille):
    dp3_solves("gaincal", "diagonal")
    with h5py.File("gains.h5") as file:
        before = file["sol000/phase000/val"][:]
    solve = "rille.gains.solve(vis, sky, { max_iterations = 5 })"
    rille(f'{OPEN} local solution = {solve} solution:save "gains.h5" {CORRECT % 1}')
    with h5py.File("gains.h5") as file:
        np.testing.assert_array_equal(file["sol000/phase000/val"][:], before)
    assert_agree(dp3_applies(DIAGONAL, "[CygA]", "sol001"))


@pytest.mark.parametrize("scale", ["UTC", "TAI"])
def test_gains_of_an_average_serve_the_full_data_alike(rille, scale):
    """The last interval is short and the blocks are unequal, on either clock."""
    with table("in.ms", readonly=False, ack=False) as main:
        main.putcolkeyword("TIME", "MEASINFO", {"type": "epoch", "Ref": scale})
        seconds = 2 * main.getcell("INTERVAL", 0)
    rille(f"""{OPEN}
    local average = vis:average {{ seconds = {seconds}, channels = 3 }}
    local gains = rille.arange(6):reshape {{ 2, 3, 1, 1, 1 }}
    local solution = rille.gains.solution(average, gains, {{ solint = 2, nchan = 1 }})
    solution:save "gains.h5" {CORRECT % "nil"}""")
    assert_agree(dp3_applies(["amplitude000"]))


def test_interleaved_windows_keep_their_gains(rille):
    rille(f"""{OPEN}
    local both = vis:with {{ data = vis.data[{{ {{}}, {{ 1, 1 }} }}]:broadcast_to {{ #vis.data, 16, 4 }},
                            frequency = rille.concatenate {{ vis.frequency + 9e3, vis.frequency }},
                            weight = false, flag = false, channel_width = false }}
    local solution = rille.gains.solution(both, rille.arange(4):reshape {{ 4, 1, 1, 1 }}, {{ nchan = 4 }})
    solution:save "gains.h5" {CORRECT % "nil"}""")
    assert_agree(dp3_applies(["amplitude000"]))


def test_both_refuse_the_same_channels_outside_the_band(rille, refusal):
    """Two blocks lie 1 MHz apart, and the higher is below the data's last channel by less or more than that."""
    solve = """local top = vis.frequency[-1] - %g
    local other = vis:select { channels = { 1, 2 } }:with { frequency = { top - 1e6, top } }
    local solution = rille.gains.solution(other, 2, { nchan = 1 }) solution:save "gains.h5" """
    rille(OPEN + solve % 0.99e6 + CORRECT % "nil")
    assert_agree(dp3_applies(["amplitude000"]))
    assert "extrapolate" in refusal(OPEN + solve % 1.01e6 + CORRECT % "nil")
    with pytest.raises(AssertionError, match="not found in sol000"):
        dp3_applies(["amplitude000"])


def test_a_name_that_dp3_cut_is_not_taken_for_the_patches(refusal):
    names = [f"Patch{k:02d}" for k in range(30)]
    rows = "".join(f", , {name}\ns{name}, POINT, {name}, 01:37:41.3, 33.09.35, 1\n" for name in names)
    Path("sky.skymodel").write_text("format = Name, Type, Patch, Ra, Dec, I\n" + rows)
    dp3_solves("ddecal", "scalar", f"s.directions=[[{','.join(names)}]]")
    assert "cut the name" in refusal(OPEN + 'rille.gains.read("gains.h5"):subtract(vis, sky)')


@pytest.mark.parametrize("options", ["", "solint = 2, nchan = 2", "solint = 1, nchan = 1"])
def test_dp3_applies_gains_with_gaps_between_scans_and_windows(rille, options):
    """The gains are from some times and channels, and DP3 carries them over to the rest as Rille does."""
    rille(
        OPEN
        + f"""
        local step = ((vis.time - vis.time:min()) / vis.exposure:max() + 0.5):astype "int64"
        local kept = rille.le(step, 2) | rille.eq(step, 5)
        local channel = rille.arange(#vis.frequency)
        local part = vis:select {{ rows = kept, channels = rille.le(channel, 5) | rille.eq(channel, 8) }}
        local shape = rille.gains.solution(part, 1, {{ {options} }}).gains.shape
        assert(shape[1] >= 2 and shape[2] >= 2)
        local solution = rille.gains.solution(part, 1 + rille.random.uniform(shape), {{ {options} }})
        solution:save "gains.h5"
        local corrected = solution:apply(vis, {{ extrapolate = true }})
        rille.save("ours.npz", {{ data = corrected.data, flag = corrected.flag }})"""
    )
    assert_agree(dp3_applies(["amplitude000"]))
