"""The baseline for wide-field imaging on the CPU: ducc0's w-gridder.

Give an .npz file of uvw, frequency and data, a number of threads, and a benchmark's name. It prints
"name ducc0 seconds": the median of five calls, after one to warm up.
"""

import statistics
import sys
import time

import numpy
from ducc0 import wgridder

path, threads, name = sys.argv[1:]
with numpy.load(path) as file:
    uvw, frequency, data = file["uvw"], file["frequency"], file["data"][:, :, 0].copy()
common = dict(uvw=uvw, freq=frequency, pixsize_x=2.2e-4, pixsize_y=2.2e-4, epsilon=1e-5,
              do_wgridding=True, divide_by_n=False, flip_v=True, nthreads=int(threads))
model = numpy.ones((2048, 2048), numpy.float32)

passes = []
for _ in range(6):
    start = time.perf_counter()
    if "degrid" in name:
        wgridder.dirty2vis(dirty=model, **common)
    else:
        wgridder.vis2dirty(vis=data, npix_x=2048, npix_y=2048, **common)
    passes.append(time.perf_counter() - start)
print(name, "ducc0", statistics.median(passes[1:]))
