"""Images an observation and solves a system with an installed package. The argument is the data's folder, or empty."""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import rille

if sys.argv[1]:
    data = Path(sys.argv[1])
    vis = rille.radio.read(data / "imaging/vlba_m87_mojave.uvfits")
    image, _ = rille.imaging.dirty(vis, size=128, pixel="0.3mas")
    expected = np.load(data / "imaging/expected/mojave_natural.npy")
    assert np.linalg.norm(np.asarray(image.data) - expected) < 1e-4 * np.linalg.norm(expected)
    a, b = (rille.sparse.read(data / f"sparse/spe1_{name}.mm.gz") for name in "Ab")
else:
    print("There is no RILLE_TEST_DATA, so the observation and the system are made up")
    image, _ = rille.imaging.dirty(rille.radio.simulate(sources=[{"flux": 2}]), size=16, pixel="1deg")
    assert abs(image.peak()[0] - 2) < 1e-4
    a, b = rille.sparse.reservoir([8, 8, 3])

assert rille.sparse.solve(a, b, method="direct")[1].converged  # the plug-in is in the wheel
x, info = rille.sparse.solve(a.to_scipy(), np.asarray(b), tolerance=1e-8)
exact = scipy.sparse.linalg.spsolve(a.to_scipy().tocsc(), np.asarray(b))
assert info.converged and np.linalg.norm(np.asarray(x) - exact) < 1e-6 * np.linalg.norm(exact)
print(f"Rille {rille.__version__} works from {Path(rille.__file__).parent}")
