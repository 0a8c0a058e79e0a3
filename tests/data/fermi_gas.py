"""Writes fermi_gas.csv: loops of a Fermi gas at finite T, from their one-dimensional forms, by mpmath."""

import random

import mpmath as mp

mp.mp.dps = 30


def around(places, widths):
    """Points that crowd in on each place, for quadrature."""
    points = {
        place + sign * width * 4**k
        for place, width in zip(places, widths, strict=True)
        for sign in (-1, 0, 1)
        for k in range(20)
    }
    return [0, *sorted(point for point in points if 0 < point < 50), 50]


def lindhard(temperature, momentum):
    """The static Lindhard function at k_F = 1, with the angle done by hand."""

    def integrand(q):
        filling = 1 / (mp.exp((q * q - 1) / (2 * temperature)) + 1)
        return q * filling * mp.log(abs((2 * q + momentum) / (2 * q - momentum))) if 2 * q != momentum else 0

    return mp.quad(integrand, around([1, momentum / 2], [temperature, 1])) / (2 * mp.pi**2 * momentum)


def susceptibility(temperature, mass):
    """dn/dmu of particles and antiparticles at mu = 1."""

    def integrand(q):
        energy = mp.hypot(q, mass)
        return q * q * sum(mp.sech((energy - mu) / (2 * temperature)) ** 2 for mu in (1, -1)) / (4 * temperature)

    return mp.quad(integrand, around([mp.sqrt(max(1 - mass * mass, 0))], [temperature])) / (2 * mp.pi**2)


random.seed(1)
with open("fermi_gas.csv", "w") as table:
    print("T,P,lindhard,m,susceptibility", file=table)
    for _ in range(30):
        temperature, momentum, mass = (
            float(f"{10 ** random.uniform(*span):.3g}") for span in [(-9, -0.5), (-3, 0.7), (-1, 0.05)]
        )
        t, p, m = mp.mpf(temperature), mp.mpf(momentum), mp.mpf(mass)
        print(f"{temperature},{momentum},{float(lindhard(t, p))},{mass},{float(susceptibility(t, m))}", file=table)
