#include "core/tasks_cpu.h"
#include "radio/predict.h"

#define RILLE_TASK RILLE_TASK_ON_CPU
#include "radio/tasks.def"

const rille_predict_kernels rille_predict_cpu = {
    NULL,
#define RILLE_TASK RILLE_TASK_NAME
#include "radio/tasks.def"
};
