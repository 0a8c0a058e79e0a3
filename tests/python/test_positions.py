"""Every position that the description marks counts from 0."""

import os
import pathlib
import tarfile

import numpy as np
import pytest

import rille

M = np.array([[3.0, 1, 2], [6, 9, 4]])
WELL = {"ptr": [0, 1], "cells": [1], "B": [[[3]]], "C": [[[2]]], "Dinv": [[[0.5]]]}
CASES = {}


def case(*places):
    """The test gives what it found and what it expected."""
    return lambda test: CASES.update(dict.fromkeys(places, test))


def as_numpy(places, name, *given, numpy=np, own=rille, **options):
    case(*places.split("; "))(lambda: (getattr(own, name)(*given, **options), getattr(numpy, name)(*given, **options)))


as_numpy("rille.ReductionOptions.axis", "sum", M, axis=(0,))
as_numpy("rille.argmax -> position", "argmax", M, axis=1)
as_numpy("rille.argmin -> position", "argmin", M)
as_numpy("rille.argsort -> positions; rille.OrderOptions.axis", "argsort", M, axis=1)
as_numpy("rille.nonzero -> ...", "nonzero", M > 3)
as_numpy("rille.take(positions); rille.TakeOptions.axis", "take", M, np.array([0, -1, 1]), axis=1)
as_numpy("rille.transpose(order)", "transpose", M[None], (2, 0, 1))
as_numpy("rille.AxisTransformOptions.axis", "fft", M, axis=0, numpy=np.fft, own=rille.fft)
as_numpy("rille.TransformOptions.axes", "fftn", M, axes=[1], numpy=np.fft, own=rille.fft)
as_numpy("rille.ShiftOptions.axes", "fftshift", M, axes=0, numpy=np.fft, own=rille.fft)
as_numpy("rille.LinalgNormOptions.axis", "norm", M, axis=0, numpy=np.linalg, own=rille.linalg)
as_numpy("rille.ConcatenateOptions.axis", "concatenate", [M, M], axis=1)
as_numpy("rille.StackOptions.axis", "stack", [M, 2 * M], axis=1)
as_numpy("rille.RollOptions.axis", "roll", M, 1, axis=0)
as_numpy("rille.SqueezeOptions.axis", "squeeze", M[None, :, None], axis=2)
for name in ("cumsum", "diff", "expand_dims", "flip"):
    as_numpy(f"rille.{name.title().replace('_', '')}Options.axis", name, M, axis=1)

case("Array:rows -> iterator")(lambda: (list(rille.array([7, 8]).rows()), [(0, 7), (1, 8)]))
case("rille.progress -> iterator")(lambda: (list(rille.progress([7, 8])), [(0, 7), (1, 8)]))
case("Results:rows -> iterator")(lambda: ([(k, r.x) for k, r in rille.sweep({"x": [7]}, lambda p: 1).rows()], [(0, 7)]))
case("rille.GradOptions.arguments")(lambda: (rille.grad(lambda x, y: 2 * x + 3 * y, arguments=[1])(1, 1), 3))
case("Database:lookup(indices)")(
    lambda: (rille.spectral.build({"h": [5.0, 6, 7, 9]}, rows=4).lookup([[0], [3]])[0], [[5], [9]])
)


@case("rille.put(positions)")
def _():
    a = rille.zeros(3)
    rille.put(a, [0, 2], [5, 6])
    return a, [5, 0, 6]


@case("rille.LoadOptions.hdu")
def _():
    rille.save("a.fits", [7])
    return rille.load("a.fits", hdu=0)[0], [7]


# Sparse systems


def corner():
    return rille.sparse.bsr(ptr=[0, 1, 1], col=[1], values=[5])


case("rille.BsrOptions.ptr", "rille.BsrOptions.col")(lambda: (corner().dense(), [[0, 5], [0, 0]]))
case("rille.SparseMatrix.ptr")(lambda: (corner().ptr, [0, 1, 1]))
case("rille.SparseMatrix.col")(lambda: (corner().col, [1]))
case("SparseMatrix:triplets -> row", "SparseMatrix:triplets -> col")(lambda: (corner().triplets(), [[0], [1], [5]]))
case("SparseMatrix:submatrix(rows)", "SparseMatrix:submatrix(columns)")(
    lambda: (corner().submatrix([1, 0], [1]).dense(), [[0], [5]])
)
case("rille.CooOptions.row", "rille.CooOptions.col")(
    lambda: (rille.sparse.coo(row=[0], col=[1], values=5).dense(), [[0, 5], [0, 0]])
)
case("rille.WellGroup.ptr", "rille.WellGroup.cells")(lambda: (rille.sparse.wells(standard=WELL) * [0, 1], [0, 3]))
case("rille.WellGroup.C_cells")(lambda: (rille.sparse.wells(standard={**WELL, "C_cells": [0]}) * [0, 1], [3, 0]))
case("rille.SolverOptions.ordering")(
    lambda: (rille.sparse.solve(rille.sparse.from_dense(rille.eye(2)), [7, 8], ordering=[1, 0])[0], [7, 8])
)


case("rille.SolverFacts.pressure")(
    lambda: (rille.sparse.solver(rille.sparse.reservoir([4, 4, 2])[0], preconditioner="cpr").pressure, 0)
)


@case("rille.SolverOptions.pressure")
def _():
    a, b = rille.sparse.reservoir([4, 4, 2])
    with pytest.raises(rille.Error):
        rille.sparse.solve(a, b, preconditioner="cpr", pressure=3)
    return rille.sparse.solve(a, b, preconditioner="cpr", pressure=0)[1].converged, True


# Visibilities


def observed(**options):
    return rille.radio.simulate(**{"antennas": 4, "frequency": [1e8, 1.1e8, 1.2e8], **options})


case("rille.Visibilities.antenna1", "rille.Visibilities.antenna2")(
    lambda: (sorted(zip(observed().antenna1, observed().antenna2, strict=True)), np.transpose(np.triu_indices(4, 1)))
)


@case("rille.VisibilityFields.antenna1", "rille.VisibilityFields.antenna2")
def _():
    vis = observed().with_(antenna1=[0] * 6, antenna2=rille.full(6, 3, dtype=int))
    return rille.lua("(...).antenna1[1], (...).antenna2[1]", vis), [1, 4]


@case("rille.VisibilityFields.field", "rille.Visibilities.field")
def _():
    vis = observed().with_(field=0)
    return (vis.field, rille.lua("(...).field", vis)), [0, 1]


@case("rille.Criteria.rows", "rille.Criteria.channels")
def _():
    vis, keys = observed(), [slice(0, 2), slice(1, None), slice(None, -1), slice(None, None, 2), [0, 2], [1], 0, -1]
    found = [[*vis.select(channels=key).frequency, *vis.select(rows=key).uvw[:, 0]] for key in keys]
    expected = [[*np.ravel(np.asarray(vis.frequency)[key]), *np.ravel(np.asarray(vis.uvw)[key, 0])] for key in keys]
    return sum(found, []), sum(expected, [])


@case("rille.Criteria.antennas")
def _():
    vis = observed()
    return vis.add_flags(antennas=[0]).flag[:, 0, 0], vis.antenna1 == 0


@case("rille.RadioReadOptions.channels")
def _():
    observed(centre={"ra": 1, "dec": -0.5}).save("a.uvfits")
    return rille.radio.read("a.uvfits", channels=slice(0, 2)).frequency, [1e8, 1.1e8]


@case("rille.RadioReadOptions.field", "rille.RadioReadOptions.window", "rille.VisibilitiesSaveOptions.window")
def _():
    server = pathlib.Path(rille.__file__).parents[2] / "lib/rille-casacore"
    if "RILLE_TEST_DATA" not in os.environ or not server.exists():
        pytest.skip("needs RILLE_TEST_DATA, and a build with casacore")
    with tarfile.open(pathlib.Path(os.environ["RILLE_TEST_DATA"], "measurement_sets/ovro_lwa.ms.tgz")) as packed:
        packed.extractall(filter="data")
    path = next(pathlib.Path().glob("*.ms"))
    vis = rille.radio.read(path, field=0, window=0)
    vis.save(path, column="COPY", window=0)
    return vis.field, 0


# Images, in which the source is 32 pixels from the centre, at y = 64 and x = 32


def sky(**options):
    return observed(antennas=32, frequency=1.5e8, sources=[{"flux": 2, "l": 0.5}], **options)


def image():
    return rille.imaging.snapshot(sky(), size=128, cell=0.5)[0]


def dirty(**options):
    return rille.imaging.dirty(sky(), size=16, pixel="1deg", **options)[0].data


def imager():
    return rille.imaging.snapshot_imager(sky(steps=2), size=128, cell=0.5, per="time", chunk=1)


def pointed():
    return rille.imaging.snapshot(observed(centre={"ra": 1, "dec": -0.5}), size=64)[0]


case("Image:peak -> ...")(
    lambda: (image().peak()[1:], np.unravel_index(np.argmax(np.asarray(image().data)), (128, 128)))
)
case("rille.Image.origin")(lambda: (image().origin, [64, 64]))
case("Image:sky(y)", "Image:sky(x)")(lambda: (pointed().sky(32, 32), [1, -0.5]))
case("Image:locate -> y", "Image:locate -> x")(lambda: (pointed().locate(1, -0.5), [32, 32]))
case("Image:at(...)")(lambda: (imager().image(sky(steps=2))[0].at(1)[0].data, imager().image(sky(steps=2))[0].data[1]))
case("SnapshotImager:chunks -> iterator")(lambda: ([part[1] for part in imager().chunks(sky(steps=2))], [0, 1]))
case("rille.SingleImageOptions.region")(lambda: (dirty(region=[slice(0, 9), slice(4, 12, 2)]), dirty()[0:9, 4:12:2]))


@case("rille.SnapshotStatistics.y", "rille.SnapshotStatistics.x")
def _():
    found = imager().statistics(sky(steps=2))
    return (found.y.flatten()[0], found.x.flatten()[0]), (64, 32)


@case("rille.Components.y", "rille.Components.x")
def _():
    found = rille.imaging.clean(rille.radio.simulate(), size=32, pixel="1deg", threshold=0.1)[0].components
    return (found.y[0], found.x[0]), (16, 16)


# Gains


def two_directions():
    return rille.gains.solution(observed(), [[2], [3]])


def turned():
    return rille.gains.solution(observed(), np.exp(0.5j * np.arange(4)).reshape(4, 1, 1))


def solved(**options):
    return rille.gains.solve(turned().corrupt(observed()), 1, tolerance=1e-9, **options)


case("rille.GainAtOptions.direction")(lambda: (abs(two_directions().at("2025-01-01 16:00", 1e8, direction=1)).max(), 3))
case("GainSolution:reference(antenna)")(lambda: (turned().reference(1).gains.angle().flatten(), [-0.5, 0, 0.5, 1]))
case("rille.GainsSolverOptions.reference")(lambda: (solved(reference=1)[0].gains.angle().flatten(), [-0.5, 0, 0.5, 1]))
case("rille.GainStatistics.interval")(lambda: (solved()[1].statistics().interval[0], 0))
case("rille.GainModelOptions.directions")(
    lambda: (two_directions().predict(observed(), [1, 1], directions=[1]).data.real().mean(), 9)
)


@case("rille.GainsSolverOptions.groups")
def _():
    gains = solved(groups=[[0, 3]], quiet=True)[0].gains.flatten()
    return gains[0], gains[3]


@case("rille.GainState.interval")
def _():
    seen = set()
    solved(constraint=lambda gains, state: seen.add(state.interval))
    return list(seen), [0]


@case("rille.GainInterval.failed_blocks")
def _():
    vis = observed(antennas=8)
    vis = vis.with_(flag=(vis.antenna1 != 0)[:, None, None] & (rille.arange(3) == 1)[None, :, None])
    return rille.gains.solve(vis, 1, nchan=1, quiet=True)[1].intervals[0].failed_blocks, [1]


@case("rille.GainPlotOptions.antennas", "rille.GainPlotOptions.direction")
def _():
    solution = two_directions()
    in_lua = rille.lua("(...):plot { antennas = { 1, 4 }, direction = 2 }", solution)
    return solution.plot(antennas=[0, 3], direction=1)._repr_png_() == in_lua._repr_png_(), True


# Crystals


@case("rille.TaylorInfo.failed")
def _():
    grains = rille.crystal.random_texture(5)
    grains.quaternions[3] = np.nan
    return rille.crystal.taylor(grains, L=np.diag([1e-3, 0, -1e-3]), dt=20, steps=1, quiet=True)[1].failed, [3]


@case("rille.CrystalReadOptions.block")
def _():
    block = "TEXTURE\n\n\nB 1\n{} 20 30 1.0\n"
    pathlib.Path("a.tex").write_text(block.format(10) + block.format(40))
    return rille.crystal.read_texture("a.tex", block=0).euler(unit="degrees"), [[10, 20, 30]]


def marked():
    return sorted(rille.lua('require("rille.check").sorted_keys(require("rille.help.catalogue").positions())'))


def test_every_marked_position_has_a_case():
    assert sorted(CASES) == marked()


@pytest.mark.parametrize("place", sorted(CASES))
def test_it_counts_from_0(place, device):
    found, expected = CASES[place]()
    np.testing.assert_allclose(np.array(found), np.array(expected), 1e-5, 1e-5, equal_nan=False)
    assert np.shape(found) == np.shape(expected)


def test_another_base_and_a_list_for_a_range_are_refused():
    assert rille.take([7, 8], [0], base=0).tolist() == [7]
    with pytest.raises(rille.Error, match="count from 0"):
        rille.take([7, 8], [1], base=1)
    with pytest.raises(rille.Error, match="slice"):
        dirty(region=[[0, 5], [0, 5]])
