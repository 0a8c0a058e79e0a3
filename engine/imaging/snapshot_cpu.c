#include "imaging/snapshot.h"

/* Threads share the images, or the cells of a lone image. */
static void fill_plane(const rille_snapshot_job *job, int64_t number) {
    const rille_snapshot_image image = rille_snapshot_find(job, number);
    rille_snapshot_totals totals = {{0}};
#pragma omp parallel for schedule(dynamic,                                                         \
                                  256) if (job->image_count == 1 && image.cell_count > 4096)
    for (int64_t cell = 0; cell < image.cell_count; cell++)
        rille_snapshot_sum_cell(job, &job->source, &image, cell, 1);
    for (int64_t cell = 0; cell < image.cell_count; cell++)
        rille_snapshot_count_cell(job, &image, cell, &totals);
    for (int64_t cell = 0; cell < image.cell_count; cell++)
        rille_snapshot_place_cell(job, &image, cell, 1 / totals.of[RILLE_GRID_WEIGHT]);
    rille_snapshot_finish(job, &image, &totals);
}

static rille_status fill_planes(RILLE_UNUSED rille_context *context, const rille_snapshot_job *job,
                                RILLE_UNUSED rille_error *err) {
#pragma omp parallel for if (job->image_count > 1)
    for (int64_t number = 0; number < job->image_count; number++) fill_plane(job, number);
    return RILLE_OK;
}

const rille_snapshot_kernels rille_snapshot_cpu = {fill_planes};
