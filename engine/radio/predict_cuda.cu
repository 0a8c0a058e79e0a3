#include "core/tasks_cuda.cuh"
#include "radio/predict.h"

RILLE_PREDICT_TASKS(RILLE_TASK_ON_GPU)

extern const rille_predict_kernels rille_predict_cuda = {RILLE_PREDICT_TASKS(RILLE_TASK_NAME)};
