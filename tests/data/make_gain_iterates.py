"""Writes gain_iterates.npz: a small calibration problem, and each mode's gains after a few plain steps.

The steps are those of DP3's solvers, written with NumPy in float64. There is one time and one direction,
and each channel has gains of its own. For V_pq = G_p M_pq G_q^H and Z = G_q M_pq^H, antenna p is proposed
(sum of V_pq Z) / (sum of Z^H Z), and moves a share STEP of the way there.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex128]

ANTENNAS, ITERATIONS, STEP = 5, 4, 0.2
FREQUENCY = 120e6 + 8e6 * np.arange(6)
WIDTH, REFERENCE = 40e6, 100e6
FIRST, SECOND = np.triu_indices(ANTENNAS, 1)


def adjoint(matrices: Complex) -> Complex:
    return matrices.conj().swapaxes(-1, -2)


def normal_equations(data: Complex, model: Complex, gains: Complex) -> tuple[Complex, Complex]:
    """Each baseline counts once for either of its antennas. Gains are [antenna, channel, 2, 2]."""
    numerator, denominator = np.zeros_like(gains), np.zeros_like(gains)
    for own, other, seen, sky in (FIRST, SECOND, data, model), (SECOND, FIRST, adjoint(data), adjoint(model)):
        z = gains[other] @ adjoint(sky)
        np.add.at(numerator, own, seen @ z)
        np.add.at(denominator, own, adjoint(z) @ z)
    return numerator, denominator


def smooth(gains: Complex) -> Complex:
    """A Gaussian kernel whose width is in proportion to the frequency, and which is not cut short."""
    x = (FREQUENCY[:, None] - FREQUENCY) / (WIDTH * FREQUENCY[:, None] / REFERENCE)
    kernel = np.exp(-9 * x**2)
    return np.einsum("ij,ajp->aip", kernel / kernel.sum(axis=1, keepdims=True), gains)


def step(mode: str, data: Complex, model: Complex, gains: Complex) -> Complex:
    numerator, denominator = normal_equations(data, model, gains)
    if mode == "full_jones":
        return gains + STEP * (numerator @ np.linalg.inv(denominator) - gains)
    top, bottom, old = (np.diagonal(part, axis1=-2, axis2=-1) for part in (numerator, denominator, gains))
    proposal = top.sum(-1, keepdims=True) / bottom.sum(-1, keepdims=True) if mode == "scalar" else top / bottom
    if mode == "phase_only":
        new = old * np.exp(1j * STEP * np.angle(proposal / old))
    else:
        new = old + STEP * (proposal - old)
    return (smooth(new) if mode == "smooth" else new)[..., None] * np.eye(2)


def main() -> None:
    generator = np.random.default_rng(1)

    def noise(count: int) -> Complex:
        return generator.normal(size=(count, len(FREQUENCY), 2, 2, 2)) @ [1, 1j]

    truth, model = np.eye(2) + 0.3 * noise(ANTENNAS), np.eye(2) + 0.3 * noise(len(FIRST))
    data = truth[FIRST] @ model @ adjoint(truth[SECOND]) + 0.05 * noise(len(FIRST))
    data, model = data.astype(np.complex64), model.astype(np.complex64)
    arrays = {"antenna1": FIRST, "antenna2": SECOND, "frequency": FREQUENCY, "data": data, "model": model}
    for mode, entries in {
        "diagonal": [0, 3],
        "scalar": [0],
        "phase_only": [0, 3],
        "smooth": [0, 3],
        "full_jones": [0, 1, 2, 3],
    }.items():
        gains = np.zeros_like(truth) + np.eye(2)
        for _ in range(ITERATIONS):
            gains = step(mode, data, model, gains)
        arrays[mode] = gains.reshape(ANTENNAS, -1, 4).swapaxes(0, 1)[..., entries]  # [channel, antenna, entry]
    np.savez(Path(__file__).with_name("gain_iterates.npz"), **arrays)


main()
