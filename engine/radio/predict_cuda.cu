#include "core/tasks_cuda.cuh"
#include "radio/predict.h"

#define RILLE_TASK RILLE_TASK_ON_GPU
#include "radio/tasks.def"

extern const rille_predict_kernels rille_predict_cuda = {
#define RILLE_TASK RILLE_TASK_NAME
#include "radio/tasks.def"
};
