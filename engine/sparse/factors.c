/* Incomplete factors: giving them new values, and applying them. */
#include "sparse/solver.h"

/* A task's vectors have fewer than 2^31 elements. */
static void narrow(rille_queue *queue, float *to, double *from, int64_t count) {
    for (int64_t done = 0, part = 1 << 30; done < count; done += part)
        RILLE_QUEUE(queue, copy, &(rille_copy_job){{to + done, true}, {from + done}},
                    rille_smaller(part, count - done));
}

void rille_solver_factorise(rille_sparse_solver *self, rille_queue *queue,
                            const rille_array *values) {
    rille_factor_job job = self->factors;
    const int64_t area = (int64_t)job.layout.block * job.layout.block;
    job.values = values->data;
    if (job.blocks.diagonal != self->matrix.blocks.diagonal)
        RILLE_QUEUE(queue, gather, &job, job.layout.rows);
    if (job.replace_zeros) RILLE_QUEUE(queue, count_zeros, &job, self->length, 1);
    RILLE_QUEUE(queue, factorise, &job);
    if (self->swept.single == self->single) return;
    for (int side = 0; side < 2; side++)
        narrow(queue, self->swept.triangle[side], job.blocks.triangle[side],
               job.layout.slots[side] * area);
    narrow(queue, self->swept.diagonal, job.inverse, job.layout.rows * area);
}

void rille_solver_sweep(const rille_sparse_solver *solver, rille_queue *queue, const void *from,
                        void *to) {
    const rille_factor_job *factors = &solver->factors;
    RILLE_QUEUE(queue, sweep,
                &(rille_sweep_job){factors->layout, solver->swept, solver->single, from,
                                   factors->between, to, factors->faults});
}
