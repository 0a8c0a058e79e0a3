// The snapshot imager's own FFT.
#pragma once

#include "imaging/snapshot.h"
#include <string>

void rille_cell_fft_plan(const rille_context *context, rille_cell_fft *fft);
std::string rille_cell_fft_source(const rille_cell_fft *fft, int blocks);
rille_status rille_cell_fft_run(rille_context *context, const rille_cell_fft *fft,
                                const rille_cell_fft_job *job, int64_t images, rille_error *err);
