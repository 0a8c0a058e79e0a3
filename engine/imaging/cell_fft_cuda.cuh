// The snapshot imager's own FFT.
#pragma once

#include "imaging/snapshot.h"
#include <string>

int64_t rille_cell_fft_rows(const rille_context *context, rille_cell_fft shape);
std::string rille_cell_fft_source(const rille_cell_fft *shape, int threads, int blocks);
rille_status rille_cell_fft_run(rille_context *context, const rille_cell_fft *shape,
                                const rille_cell_fft_job *job, int64_t images, rille_error *err);
