/* The transfer P for a system whose matrix nearly annuls several *modes* B, such as the rigid
 * motions of a solid. Its nodes are coarsened as single unknowns would be, by the sizes of the
 * blocks, which gives weights w_iJ that sum to 1 at each node. A coarse node has an unknown for
 * each mode, and P_iJ = w_iJ B_i inv(U_J): a partition of unity (Melenk and Babuska 1996, Comput.
 * Methods Appl. Mech. Eng. 139, 289). U_J makes that node's columns orthonormal. It is also the
 * node's part of the next level's modes, since then P B_coarse = B. */
#include "sparse/multigrid.h"

/* The nodes' own transfers are needed only while the level is made. */
static rille_status coarsen_nodes(rille_setup *setup, rille_mode_job *job) {
    rille_queue *queue = setup->queue;
    const int size = job->matrix.block;
    RILLE_SETUP rille_setup of_nodes = {queue, &setup->scratch, {queue->context}, setup->total};
    rille_level_matrix nodes = {
        {job->matrix.csr.rows / size}, job->matrix.entries / size / size, 1};
    RILLE_ROOM(queue, &of_nodes.scratch, nodes.csr.rows + 1, &nodes.csr.start);
    RILLE_ROOM(queue, &of_nodes.scratch, nodes.entries, &nodes.csr.column);
    RILLE_ROOM(queue, &of_nodes.scratch, nodes.entries, &nodes.csr.values);
    job->nodes = nodes.csr;
    RILLE_QUEUE_AMG(queue, condense_node, job, nodes.csr.rows);
    return rille_coarsen(&of_nodes, &nodes, &(rille_coarsening){0}, &job->node_p, &job->node_r);
}

rille_status rille_coarsen_modes(rille_setup *setup, rille_amg_level *level, rille_modes *modes) {
    rille_queue *queue = setup->queue;
    rille_mode_job job = {level->matrix, .modes = *modes};
    RILLE_TRY(coarsen_nodes(setup, &job));
    const int64_t rows = job.matrix.csr.rows, nodes = job.node_p.columns, count = modes->count,
                  entries = (int64_t)job.node_r.entries * job.matrix.block * count;
    if (nodes == 0) return RILLE_OK;
    RILLE_TRY(rille_setup_check_size(entries, queue->err));
    job.p = (rille_interpolation){(int32_t)rows, (int32_t)(nodes * count),
                                  RILLE_MOST_LINKS * modes->count};
    job.r.entries = (int32_t)entries;
    RILLE_ZEROS(queue, setup->kept, nodes * count * count, &job.coarse_modes);
    RILLE_ROOM(queue, setup->kept, rows * job.p.width, &job.p.links);
    RILLE_ROOM(queue, setup->kept, nodes * count + 1, &job.r.start);
    RILLE_ROOM(queue, setup->kept, entries, &job.r.links);
    RILLE_QUEUE_AMG(queue, factor_modes, &job, nodes);
    RILLE_QUEUE_AMG(queue, link_modes, &job, rows * RILLE_MOST_LINKS);
    level->p = job.p, level->r = job.r;
    modes->values = job.coarse_modes;
    return RILLE_QUEUE_AMG(queue, transpose_modes, &job, nodes, 32);
}
