"""Writes quark_meson.csv: flows of the quark-meson model by SciPy, for the test of honesty.

It evolves y = U'/sigma by central differences on two grids, whose edge is at five times the
condensate, and extrapolates. `doubt` is a relative bound on what error is left.
"""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

REACH = 0.5


def observables(cells, T, mu, m2, coupling, h, source, last):
    field = np.linspace(0, REACH, cells + 1)
    cell, face = field[1], field[:-1] + field[1] / 2

    def rate(k, y):
        u = np.append(0, y * field[1:])
        pion = np.sqrt(np.abs(k**2 + (u[1:] + u[:-1]) / (2 * face)))
        sigma = np.sqrt(np.abs(k**2 + np.diff(u) / cell))
        quark = np.hypot(k, h * face)
        filled = np.tanh((quark - mu) / (2 * T)) + np.tanh((quark + mu) / (2 * T))
        mesons = 3 / (pion * np.tanh(pion / (2 * T))) + 1 / (sigma * np.tanh(sigma / (2 * T)))
        slope = np.diff(k**4 / (12 * np.pi**2) * (mesons - 12 * filled / quark)) / cell
        return np.append(slope, slope[-1]) / field[1:]

    start = m2 + coupling * field[1:] ** 2
    flow = solve_ivp(rate, (1, last), start, "LSODA", [last], rtol=1e-10, atol=1e-12, lband=2, uband=1)
    assert flow.success
    u = CubicSpline(field, np.append(0, flow.y[:, -1] * field[1:]), bc_type=((2, 0), "not-a-knot"))
    lowest = np.argmin(u.antiderivative()(field) - source * field)
    sigma = brentq(lambda s: u(s) - source, field[lowest - 1], field[lowest + 1], xtol=1e-14)
    return np.array([sigma, np.sqrt(source / sigma), np.sqrt(u(sigma, 1))])


def main():
    draw = np.random.default_rng(1).uniform
    lines = ["T,mu,m2,lambda,h,source,to,sigma,m_pi,m_sigma,doubt"]
    for _ in range(30):
        T, mu, source = 0.008 * 30 ** draw(), draw(0, 0.35), 0.001 * 4 ** draw()
        given = (T, mu, draw(0.6, 0.66), draw(1.5, 3), 3.2, source, draw(0.04, 0.1))
        given = [round(value, 5) for value in given]
        coarse, fine = observables(1000, *given), observables(2000, *given)
        row = [*given, *(fine + (fine - coarse) / 3), np.abs(fine / coarse - 1).max()]
        lines.append(",".join(f"{value:.9g}" for value in row))
    Path(__file__).with_name("quark_meson.csv").write_text("\n".join(lines) + "\n")


main()
