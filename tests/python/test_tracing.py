"""Python functions in `fuse`, integrands and fluxes."""

import math
import random
import sys
import types

import numpy as np
import pytest

import rille

MASS = 1.0


def test_a_fused_function_has_numpys_values(device):
    x = np.linspace(-2, 2, 9)

    def f(x, width):
        return np.where(x == 0, 7, np.exp(-abs(x) / width)) + (x > 1) * np.float64(2), x**2

    for found, expected in zip(rille.fuse(f)(rille.asarray(x, device=device), 2), f(x, 2), strict=True):
        np.testing.assert_allclose(found, expected, 1e-14)
    np.testing.assert_allclose(rille.grad(lambda a, b: a * b**3, arguments=1)(2, rille.array([1, 2])), [6, 24])
    table = rille.array([10, 20, 30])
    assert rille.fuse(lambda k: table[k])(rille.array([0, 2])).tolist() == [10, 30]


def test_a_change_in_place_reaches_every_name():
    def f(x):
        first = second = x * x
        second += 1
        return first / second

    assert rille.fuse(f)(rille.arange(3)).tolist() == list(f(np.arange(3.0))) == [1, 1, 1]


def caught(x):
    try:
        return 1 if x > 0 else 2
    except Exception:
        return x


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x if x > 0 else -x,
        lambda x: 1 if x == 4.25 else x,
        lambda x: x or 1,
        lambda x: max(x, 0),
        lambda x: x * (x in (1, 2)),
        lambda x: math.sin(x),
        lambda x: [1, 2][x],
        lambda x: np.asarray(x),
        caught,
    ],
)
def test_no_branch_is_dropped(f):
    with pytest.raises(rille.Error, match="traced value"):
        rille.fuse(f)(rille.ones(2))


def exact(m2):
    """The loop of 1 / (q0² + q² + m²)³ in four dimensions, at T = 0."""
    return pytest.approx(1 / (32 * math.pi**2 * m2), rel=1e-7)


def test_an_integrand_has_its_closed_form(device):
    loop = rille.thermal.integrator(lambda q, q0, k, p: 1 / (q0**2 + q**2 + p.m2) ** 3)
    value, info = loop(k=1, T=0, m2=[1, 4])
    assert value.tolist() == [exact(1), exact(4)] and info.converged
    assert -loop.gradient(names="m2", k=1, T=0, m2=1)[1].m2 == exact(1)


def test_an_integrand_is_never_stale(monkeypatch):
    state, listed, shelf, mass = types.SimpleNamespace(m2=1), [1], np.ones(1), 1
    draws = random.Random()
    draws.random = lambda: mass

    def inner():
        return mass

    def tagged():
        return tagged.m2

    tagged.m2 = 1
    sources = [lambda: MASS, inner, tagged, lambda: state.m2, lambda: listed[0], lambda: shelf[0], draws.random]
    loops = [rille.thermal.integrator(lambda q, q0, *_, own=own: 1 / (q0**2 + q**2 + own()) ** 3) for own in sources]
    through_numpy = np.frompyfunc(lambda _: MASS, 1, 1)
    loops += [
        rille.thermal.integrator(lambda q, q0: 1 / (q0**2 + q**2 + through_numpy(0)) ** 3),
        rille.thermal.integrator(lambda q, q0: 1 / (q0**2 + q**2 + inner()) ** 3),
        rille.thermal.integrator(lambda q, q0: rille.power(q0**2 + q**2 + MASS, -3)),
    ]
    for mass in (1, 1, 1, 2, 2, 3):
        monkeypatch.setitem(globals(), "MASS", mass)
        state.m2 = listed[0] = shelf[0] = tagged.m2 = mass
        assert [loop(k=1, T=0)[0] for loop in loops] == [exact(mass)] * len(loops)


def test_a_plain_integrand_is_not_traced_at_every_call():
    def integrand(q, q0, k, p):
        return np.exp(-(q0**2) - q**2) * rille.sqrt(p.m2 * math.pi)

    loop, traces = rille.thermal.integrator(integrand), []
    for m2 in range(3):
        loop(k=1, T=1, m2=m2)
    sys.setprofile(lambda frame, *_: traces.append(frame.f_code is integrand.__code__))
    loop(k=1, T=1, m2=5)
    sys.setprofile(None)
    assert traces and not any(traces)


def test_a_flux_has_its_closed_form(device):
    flow, info = rille.thermal.flow(
        flux=lambda k, sigma, pion_mass2, sigma_mass2, p: -p.rate * sigma_mass2,
        initial=lambda sigma: sigma**4 / 4 - sigma**2 / 2,
        from_=3,
        to=2,
        range=2,
        cells=1000,
        parameters={"rate": [0, 0.01]},
    )
    assert (flow.sigma**2).tolist() == pytest.approx([1, 1 - 6 * 0.01], rel=1e-4) and info.converged
