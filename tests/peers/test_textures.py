"""Orientations, between Rille and orix.

orix's rotations take the sample's components to the crystal's, so its matrices are the transposes
of Rille's. It writes .ang but not .ctf, and reads no VPSC file.
"""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from orix import io
from orix.crystal_map import CrystalMap, PhaseList, create_coordinate_arrays
from orix.quaternion import Rotation

ANGLES = np.random.default_rng(2).uniform(0, [2 * np.pi, np.pi, 2 * np.pi], size=(12, 3))


@pytest.fixture
def matrices(rille):
    """Those of a file's grains, in orix's sense."""

    def read(path, options=""):
        grains = f"rille.crystal.read_texture('{path}', {{ {options} }})"
        rille(f"rille.save('matrices.npy', {grains}:matrices())")
        return np.load("matrices.npy").transpose(0, 2, 1)

    return read


def write_map(phase_ids, names, space_groups):
    coordinates, _ = create_coordinate_arrays((3, 4))
    phases = PhaseList(names=names, space_groups=space_groups)
    rotations = Rotation.from_euler(ANGLES)
    io.save("map.ang", CrystalMap(rotations, np.array(phase_ids), phase_list=phases, **coordinates))


def test_reads_a_map_of_one_phase(matrices):
    write_map([0] * 11 + [-1], ["nickel"], [225])
    expected = Rotation.from_euler(ANGLES[:11]).to_matrix()
    np.testing.assert_allclose(matrices("map.ang"), expected, atol=2e-5)
    np.testing.assert_allclose(matrices("map.ang", "phase = 1"), expected, atol=2e-5)


def test_keeps_phases_apart(matrices, refusal):
    write_map([0, 1] * 6, ["iron", "zinc"], [229, 194])
    expected = Rotation.from_euler(ANGLES[::2]).to_matrix()
    np.testing.assert_allclose(matrices("map.ang", "phase = 1"), expected, atol=2e-5)
    assert "phases 1 and 2" in refusal("rille.crystal.read_texture 'map.ang'")
    assert "it is zinc" in refusal("rille.crystal.read_texture('map.ang', { phase = 2 })")


def test_notices_a_map_that_was_cut_short(refusal):
    write_map([0] * 12, ["nickel"], [225])
    lines = Path("map.ang").read_text().splitlines(keepends=True)
    Path("map.ang").write_text("".join(lines[:-2]))
    assert "10 of the 12 points" in refusal("rille.crystal.read_texture 'map.ang'")


def test_reads_real_maps_as_orix_does(matrices, data):
    packed = data / "polycrystals/ebsd/sdss_ferrite_austenite.ang.gz"
    Path("steel.ang").write_bytes(gzip.decompress(packed.read_bytes()))
    steel = io.load("steel.ang")
    for phase in 1, 2:
        expected = steel[steel.phase_id == phase].rotations.to_matrix()
        np.testing.assert_allclose(matrices(packed, f"phase = {phase}"), expected, atol=1e-12)
    copper = data / "spectral/ebsd/ten.ctf"
    expected = io.load(copper)["indexed"].rotations.to_matrix()
    np.testing.assert_allclose(matrices(copper), expected, atol=1e-12)


def test_reads_tables_of_angles_and_quaternions(matrices, refusal):
    rotations = Rotation.from_euler(ANGLES)
    pd.DataFrame(rotations.to_euler(degrees=True)).to_csv("angles.csv")
    expected = rotations.to_matrix()
    np.testing.assert_allclose(matrices("angles.csv", "unit = 'degrees'"), expected, atol=1e-12)
    np.savetxt("turns.txt", (~rotations).data)
    np.testing.assert_allclose(matrices("turns.txt", "format = 'quaternions'"), expected, atol=1e-12)
    assert "quaternions" in refusal("rille.crystal.read_texture('turns.txt', { unit = 'radians' })")


def test_orix_agrees_with_saved_angles(rille):
    rille("""
        local grains = rille.crystal.random_texture(20, { seed = 3 })
        grains:save "grains.tex"
        rille.save("matrices.npy", grains:matrices())
    """)
    rotations = Rotation.from_euler(np.loadtxt("grains.tex", skiprows=4)[:, :3], degrees=True)
    np.testing.assert_allclose((~rotations).to_matrix(), np.load("matrices.npy"), atol=1e-9)
