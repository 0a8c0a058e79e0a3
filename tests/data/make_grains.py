"""Writes grains.csv: single grains under the Taylor model, for tests/honesty/crystals_spec.lua.

A grain's path does not depend on its hardening. So each row has the stress over the slip resistance,
and the slip so far, at |D| = gdot0 = 1. SciPy integrates the orientations.
"""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

GRAINS, TIMES = 64, [0, 0.15, 0.3, 0.45, 0.6]
CASES = [  # is bcc, m, L; the spec has the same
    (False, 0.012, [[1, 0, 0], [0, 0, 0], [0, 0, -1]]),
    (True, 0.05, [[0, 2, 0], [0, 0, 0], [0, 0, 0]]),
    (False, 0.3, [[0.5, 1, 0], [-0.2, 0.3, 0.4], [0.9, 0, -0.8]]),
]

# An orthonormal basis of the symmetric tensors without trace.
BASIS = np.zeros((5, 3, 3))
BASIS[0], BASIS[1] = np.diag([1, -1, 0]) / 2**0.5, np.diag([1, 1, -2]) / 6**0.5
for place, (i, j) in enumerate([(1, 2), (0, 2), (0, 1)], 2):
    BASIS[place, i, j] = BASIS[place, j, i] = 0.5**0.5


def slip_systems(is_bcc):
    planes = [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)]
    dyads = [
        np.outer(direction, (x, y, z)) / 6**0.5
        for x, y, z in planes
        for direction in [(0, y, -z), (x, 0, -z), (x, -y, 0)]
    ]
    return np.transpose(dyads, (0, 2, 1)) if is_bcc else np.array(dyads)


def slip_rates(schmid, stretching, exponent, stress):
    """Newton's method, with steps that change no resolved stress by much. It updates `stress`."""
    for _ in range(2000):
        resolved = np.einsum("gsk,gk->gs", schmid, stress)
        slopes = np.abs(resolved) ** (exponent - 1)
        residual = stretching - np.einsum("gsk,gs->gk", schmid, slopes * resolved)
        hessian = exponent * (schmid.transpose(0, 2, 1) * slopes[:, None]) @ schmid
        step = np.linalg.solve(hessian + 1e-12 * np.eye(5), residual[..., None])[..., 0]
        size = np.linalg.norm(step, axis=1, keepdims=True)
        if size.max() < 1e-4 and np.abs(residual).max() < 1e-10:
            return slopes * resolved
        stress += step / np.maximum(1, size * exponent / 4)
    raise RuntimeError("a grain did not converge")


def follow(is_bcc, m, gradient, start):
    stretching = np.einsum("kij,ij->k", BASIS, gradient)
    gradient, stretching = np.array(gradient) / np.linalg.norm(stretching), stretching / np.linalg.norm(stretching)
    stress, systems = np.tile(stretching, (GRAINS, 1)), slip_systems(is_bcc)

    def rate(_, state):
        turns = state[GRAINS:].reshape(-1, 1, 3, 3)
        dyads = turns @ systems @ turns.transpose(0, 1, 3, 2)
        rates = slip_rates(np.einsum("kij,gsij->gsk", BASIS, dyads), stretching, 1 / m, stress)
        left = gradient - np.einsum("gs,gsij->gij", rates, dyads)
        return np.append(np.abs(rates).sum(axis=1), (left - left.transpose(0, 2, 1)) / 2 @ turns[:, 0])

    first = np.append(np.zeros(GRAINS), start.as_matrix())
    path = solve_ivp(rate, (0, TIMES[-1]), first, t_eval=TIMES, rtol=1e-7, atol=1e-7)
    for time, state in zip(TIMES, path.y.T, strict=True):
        stress[:] = stretching
        rate(time, state)
        tensors = np.einsum("gk,kij->gij", stress, BASIS).reshape(-1, 9)
        yield np.column_stack([state[:GRAINS], tensors[:, [0, 4, 5, 2, 1]]])


def main():
    """The first rows are the grains' quaternions, with w first. Then come [case][time][grain]."""
    quaternions = np.random.default_rng(1).normal(size=(GRAINS, 4)).round(5)
    start = Rotation.from_quat(quaternions[:, [1, 2, 3, 0]])
    rows = [np.pad(quaternions, ((0, 0), (0, 2)))]
    for case in CASES:
        rows += list(follow(*case, start))[1:]
    names = "slip,s00,s11,s12,s02,s01"
    path = Path(__file__).with_name("grains.csv")
    np.savetxt(path, np.vstack(rows), "%.5f", ",", header=names, comments="")


main()
