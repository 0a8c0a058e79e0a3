"""The baseline for wide-field imaging on the CPU: ducc0's w-gridder.

Give an .npz file of uvw, frequency and data, a number of threads, and a benchmark's name. It prints
"name ducc0 seconds": the median of five calls, after one to warm up. A wrong answer is an error.
"""

import statistics
import sys
import time

import numpy
from ducc0 import wgridder

path, threads, name = sys.argv[1:]
with numpy.load(path) as file:
    uvw, frequency, data = file["uvw"], file["frequency"], file["data"][:, :, 0].copy()
common = dict(
    uvw=uvw,
    freq=frequency,
    pixsize_x=2.2e-4,
    pixsize_y=2.2e-4,
    epsilon=1e-5,
    do_wgridding=True,
    divide_by_n=False,
    flip_v=True,
    nthreads=int(threads),
)
model = numpy.ones((2048, 2048), numpy.float32)

passes = []
for _ in range(6):
    start = time.perf_counter()
    if "degrid" in name:
        answer = wgridder.dirty2vis(dirty=model, **common)
    else:
        answer = wgridder.vis2dirty(vis=data, npix_x=2048, npix_y=2048, **common)
    passes.append(time.perf_counter() - start)

if "degrid" in name:
    # The formula, for the shortest baseline. The signs are ducc0's, with v flipped.
    row = numpy.argmin(numpy.linalg.norm(uvw, axis=1))
    u, v, w = uvw[row] * frequency[0] / 299792458
    east, north = numpy.meshgrid(*2 * [2.2e-4 * (numpy.arange(2048) - 1024)], indexing="ij")
    turns = u * east - v * north - w * (numpy.sqrt(1 - east**2 - north**2) - 1)
    found, exact, scale = answer[row, 0], numpy.exp(-2j * numpy.pi * turns).sum(), model.size
else:
    # Every phase is 0 at the image's centre.
    found, exact, scale = answer[1024, 1024], data.real.sum(dtype=float), numpy.linalg.norm(data)
if not (numpy.isfinite(answer).all() and abs(found - exact) <= 1e-4 * scale):
    sys.exit(f"the answer is {found}, not {exact}, or has a part that is not finite")
print(name, "ducc0", statistics.median(passes[1:]))
