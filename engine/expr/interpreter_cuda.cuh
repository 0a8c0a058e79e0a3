// Running a short program on a GPU without compiling it. The results have the same bits as those of
// its generated kernel, which takes a tenth of a second to make and is then several times quicker.
#pragma once

#include "core/stream_cuda.cuh"
#include "expr/source.h"

// Gives the program's generated kernel, or null if this call is to be interpreted.
rille_status rille_cuda_choose_kernel(const rille_cuda *cuda, const rille_program *program,
                                      const rille_layout *layout, rille_kernel_form form,
                                      CUfunction *kernel, rille_error *err);

bool rille_cuda_can_interpret(const rille_program *program, const rille_layout *layout);

// `plan` is the fold_plan of a fold, and null for a map.
rille_status rille_cuda_interpret(const rille_cuda *cuda, const rille_program *program,
                                  const rille_layout *layout, rille_kernel_form form,
                                  int64_t blocks, const void *plan, rille_error *err);
