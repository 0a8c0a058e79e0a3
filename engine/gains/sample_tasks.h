/* Tasks on the samples of a piece: weighing and screening them, and the float64 residual with what
 * is summed from it. */
#ifndef RILLE_GAINS_SAMPLE_TASKS_H
#define RILLE_GAINS_SAMPLE_TASKS_H

#include "gains/job.h"

RILLE_ELEMENT rille_gains_cell rille_cell_at(const rille_gains_job *job, int32_t position) {
    rille_range among = job->piece;
    while (among.end - among.first > 1) {
        const int32_t middle = among.first + (among.end - among.first) / 2;
        if (job->plan.cells[middle].position <= position)
            among.first = middle;
        else
            among.end = middle;
    }
    return job->plan.cells[among.first];
}

RILLE_ELEMENT int64_t rille_input_offset(const rille_gains_job *job, const rille_gains_input *input,
                                         int32_t position, int32_t channel) {
    if (!input->elements) return 0;
    return (input->is_piece ? position - job->first_position : job->plan.rows[position]) *
               input->stride[1] +
           channel * input->stride[2];
}

RILLE_ELEMENT double rille_input_real(const rille_gains_input *input, int64_t at) {
    return input->is_wide ? ((const double *)input->elements)[at]
                          : ((const float *)input->elements)[at];
}

RILLE_ELEMENT bool rille_passes_cut(const rille_gains_job *job, int32_t position, int32_t channel) {
    if (!job->uvw.elements) return true;
    const int64_t at = rille_input_offset(job, &job->uvw, position, 0);
    const double metres = hypot(rille_input_real(&job->uvw, at),
                                rille_input_real(&job->uvw, at + job->uvw.stride[2])),
                 waves = metres * job->plan.frequency[channel] / RILLE_LIGHT_SPEED;
    return metres >= job->opts.min_length && metres <= job->opts.max_length &&
           waves >= job->opts.min_uv && waves <= job->opts.max_uv;
}

typedef struct {
    float root[RILLE_HANDS]; /* of each hand's weight */
    float total;             /* the weight of the hands that are not flagged */
    bool is_usable;
} rille_weighing;

RILLE_ELEMENT rille_weighing rille_weigh_sample(const rille_gains_job *job, int32_t position,
                                                int32_t channel) {
    rille_weighing result = {{0}, 0, rille_passes_cut(job, position, channel)};
    if (!result.is_usable) return result;
    const int64_t weights = rille_input_offset(job, &job->weight, position, channel),
                  flags = rille_input_offset(job, &job->flag, position, channel);
    RILLE_UNROLLED
    for (int hand = 0; hand < RILLE_HANDS; hand++) {
        const int32_t product = job->product_of[hand];
        if (product < 0) continue;
        const float weight =
            job->weight.elements
                ? (float)rille_input_real(&job->weight, weights + product * job->weight.stride[3])
                : 1;
        const bool is_clear =
            weight >= 0 && rille_is_finite(weight) &&
            !(job->flag.elements &&
              ((const uint8_t *)job->flag.elements)[flags + product * job->flag.stride[3]]);
        result.is_usable &= is_clear;
        result.total += is_clear ? weight : 0;
        result.root[hand] = sqrtf(weight);
    }
    if (!job->has_one_weight) return result;
    const float least =
        fminf(fminf(result.root[0], result.root[1]), fminf(result.root[2], result.root[3]));
    RILLE_UNROLLED
    for (int hand = 0; hand < RILLE_HANDS; hand++) result.root[hand] = least;
    return result;
}

/* Clears `is_usable` if a value is not finite. */
RILLE_ELEMENT rille_hands rille_read_weighted(const rille_gains_job *job,
                                              const rille_gains_input *input, int64_t at,
                                              rille_weighing *weighing) {
    rille_hands value = {{{0}}};
    const bool is_mean = job->opts.hands == RILLE_MEAN_HAND;
    RILLE_UNROLLED
    for (int hand = 0; hand < RILLE_HANDS; hand++) {
        if (job->product_of[hand] < 0) continue;
        const int64_t place = at + job->product_of[hand] * input->stride[3];
        const rille_complex64 raw =
            input->is_wide ? rille_z_narrow(((const rille_complex128 *)input->elements)[place])
                           : ((const rille_complex64 *)input->elements)[place];
        const float root = is_mean ? sqrtf(weighing->total / 8) : weighing->root[hand];
        weighing->is_usable &= (raw.re - raw.re) + (raw.im - raw.im) == 0;
        value.at[hand] = rille_c(root * raw.re, root * raw.im);
    }
    if (!is_mean) return value;
    const rille_hands mean = {{{value.at[0].re + value.at[3].re, value.at[0].im + value.at[3].im}}};
    return mean;
}

RILLE_ELEMENT int32_t rille_position_of(const rille_gains_job *job, int64_t sample) {
    return job->first_position + (int32_t)(sample / job->plan.channels);
}

/* Copies a sample of the data and of every model, times the root of its weight. The lanes share
 * those vectors, and each gives 1 if it finds the sample unusable. */
RILLE_ELEMENT double rille_task_prepare_sample(const rille_gains_job *job, int64_t sample, int lane,
                                               int lanes) {
    const int32_t position = rille_position_of(job, sample),
                  channel = (int32_t)(sample % job->plan.channels),
                  directions = job->plan.directions;
    rille_weighing weighing = rille_weigh_sample(job, position, channel);
    if (lane == 0 && job->tally) job->tally[sample] = rille_c(weighing.total, 1);
    if (!weighing.is_usable) return 1;
    const int64_t to = rille_sample_offset(job, position, channel),
                  models = rille_input_offset(job, &job->model, position, channel);
    if (lane == directions % lanes)
        job->samples.data[to] = rille_read_weighted(
            job, &job->data, rille_input_offset(job, &job->data, position, channel), &weighing);
    for (int32_t d = lane; d < directions; d += lanes)
        job->samples.model[to + d * job->samples.direction_stride] =
            rille_read_weighted(job, &job->model, models + d * job->model.stride[0], &weighing);
    return !weighing.is_usable;
}

/* An unusable sample becomes zeros, and so does an autocorrelation. */
RILLE_ELEMENT void rille_task_prepare_sample_end(const rille_gains_job *job, int64_t sample,
                                                 double objections) {
    const int32_t position = rille_position_of(job, sample);
    const rille_gains_cell cell = rille_cell_at(job, position);
    if (objections == 0 && cell.p != cell.q) return;
    const int64_t to = rille_sample_offset(job, position, (int32_t)(sample % job->plan.channels));
    const rille_hands zero = {{{0}}};
    for (int32_t d = 0; d <= job->plan.directions; d++) rille_vector_of(job, d)[to] = zero;
    if (job->tally) job->tally[sample].im = 0;
}

RILLE_ELEMENT bool rille_is_in_piece(const rille_gains_job *job, int32_t cell) {
    return cell >= job->piece.first && cell < job->piece.end;
}

/* Of an array that is [position of the piece][channel]. */
RILLE_ELEMENT int64_t rille_nth_in_piece(const rille_gains_job *job, const rille_gains_unit *unit,
                                         int32_t n) {
    return (int64_t)(unit->cell.position - job->first_position + n / unit->width) *
               job->plan.channels +
           unit->channel + n % unit->width;
}

/* An item is [interval][antenna][block]. Autocorrelations have weight here, as in DP3. */
RILLE_ELEMENT void rille_task_survey_antenna(const rille_gains_job *job, int64_t item) {
    const int32_t line = (int32_t)(item / job->plan.blocks);
    const rille_gains_place place = {line / job->plan.antennas, line % job->plan.antennas, -1,
                                     (int32_t)(item % job->plan.blocks)};
    const rille_range links = rille_links_of(job, place);
    rille_sums sums = job->survey[item];
    for (int32_t k = links.first; k < links.end; k++) {
        const int32_t cell = job->plan.links[k].cell;
        if (!rille_is_in_piece(job, cell)) continue;
        const rille_gains_unit unit = rille_unit_of(job, cell, place.block);
        for (int32_t n = 0;
             n < (job->plan.cells[cell + 1].position - unit.cell.position) * unit.width; n++) {
            const rille_complex64 tally = job->tally[rille_nth_in_piece(job, &unit, n)];
            sums.first += tally.re;
            sums.second += tally.im;
        }
    }
    job->survey[item] = sums;
}

/* An item is [interval][block]. The survey counts each sample for both its antennas. */
RILLE_ELEMENT void rille_task_judge_block(const rille_gains_job *job, int64_t item) {
    const int32_t interval = (int32_t)(item / job->plan.blocks),
                  block = (int32_t)(item % job->plan.blocks);
    const rille_gains_interval *bounds = job->plan.intervals + job->first_interval + interval;
    double all = 0, usable = 0;
    for (int32_t cell = bounds[0].cell; cell < bounds[1].cell; cell++)
        all += 2.0 * rille_unit_of(job, cell, block).count;
    for (int32_t antenna = 0; antenna < job->plan.antennas; antenna++)
        usable +=
            job->survey[((int64_t)interval * job->plan.antennas + antenna) * job->plan.blocks +
                        block]
                .second;
    job->is_dropped[item] = usable < job->opts.min_fraction * all;
}

/* Sums want the residual when they take a centre, and the data when float32 will not do. */
RILLE_ELEMENT bool rille_wants_residual(const rille_gains_job *job, int32_t interval) {
    const rille_gains_state *state = &job->states[interval];
    if (job->opts.strategy == RILLE_BY_SUMS) return state->activity == RILLE_AWAITS_CENTRE;
    return state->activity == RILLE_RUNNING && (job->noise == 0 || state->centres > 0);
}

RILLE_ELEMENT rille_jones rille_gain_of(const rille_gains_job *job, int32_t solution) {
    return rille_jones_load(RILLE_ENTRIES(job, gains, solution), job->entries);
}

RILLE_ELEMENT void rille_task_find_residual(const rille_gains_job *job, int64_t sample) {
    const int32_t position = job->first_position + (int32_t)(sample / job->plan.channels),
                  channel = (int32_t)(sample % job->plan.channels),
                  block = job->plan.block_of[channel];
    const rille_gains_cell cell = rille_cell_at(job, position);
    if (!rille_wants_residual(job, cell.interval - job->first_interval)) return;
    const int64_t at = rille_sample_offset(job, position, channel);
    rille_jones residual = rille_jones_widen(job->samples.data[at]);
    for (int32_t d = 0; d < job->plan.directions; d++)
        residual = rille_jones_add(
            residual, -1,
            rille_jones_corrupt(rille_gain_of(job, rille_solution_in(job, cell, cell.p, d, block)),
                                rille_jones_widen(rille_vector_of(job, d)[at]),
                                rille_gain_of(job, rille_solution_in(job, cell, cell.q, d, block)),
                                job->entries == RILLE_HANDS));
    const rille_hands narrow = {{rille_z_narrow(residual.at[0]), rille_z_narrow(residual.at[1]),
                                 rille_z_narrow(residual.at[2]), rille_z_narrow(residual.at[3])}};
    job->residual[sample] = narrow;
}

/* An item is [direction][unit of the piece]. */
RILLE_ELEMENT void rille_task_centre_sums(const rille_gains_job *job, int64_t item) {
    const int64_t units = rille_units_in(job, job->piece);
    const int32_t direction = (int32_t)(item / units);
    const rille_gains_unit unit = rille_nth_unit(job, item % units);
    if (!rille_wants_residual(job, unit.cell.interval - job->first_interval)) return;
    rille_jones sum = {{{0}}};
    for (int32_t n = 0; n < unit.count; n++) {
        const rille_jones residual =
                              rille_jones_widen(job->residual[rille_nth_in_piece(job, &unit, n)]),
                          model = rille_jones_widen(
                              rille_vector_of(job, direction)[rille_nth_offset(job, &unit, n)]);
        for (int k = 0; k < RILLE_HANDS; k++)
            sum.at[k] = rille_z_add(sum.at[k], rille_z_correlate(residual.at[k], model.at[k]));
    }
    rille_complex64 *cross = job->cross + direction * job->items +
                             rille_first_item(job, job->piece.first) + item % units * RILLE_HANDS;
    for (int k = 0; k < RILLE_HANDS; k++) cross[k] = rille_z_narrow(sum.at[k]);
}

/* One lane's share of a solution's normal equations. A cell's second antenna sees the adjoints. */
RILLE_ELEMENT rille_gains_normal rille_collect_normal(const rille_gains_job *job,
                                                      rille_gains_place place, int lane,
                                                      int lanes) {
    int sharing = 1; /* lanes for each link */
    while (sharing < lanes && 2 * sharing <= job->cell_samples) sharing *= 2;
    const rille_range links = rille_links_of(job, place);
    const rille_hands *models = rille_vector_of(job, job->plan.direction_of[place.slot]);
    rille_gains_normal sums = {{{{0}}}};
    for (int32_t k = links.first + lane / sharing; k < links.end; k += lanes / sharing) {
        const rille_gains_link link = job->plan.links[k];
        if (!rille_is_in_piece(job, link.cell)) continue;
        const rille_gains_unit unit = rille_unit_of(job, link.cell, place.block);
        const rille_jones other = rille_gain_of(
            job, rille_solution_at(job, place.interval, link.other, place.slot, place.block));
        for (int32_t n = lane % sharing; n < unit.count; n += sharing) {
            const rille_jones residual = rille_jones_widen(
                                  job->residual[rille_nth_in_piece(job, &unit, n)]),
                              model = rille_jones_widen(models[rille_nth_offset(job, &unit, n)]),
                              seen = rille_jones_multiply(
                                  other, link.is_second ? model : rille_jones_adjoint(model));
            sums.pull = rille_jones_add(
                sums.pull, 1,
                rille_jones_multiply(link.is_second ? rille_jones_adjoint(residual) : residual,
                                     seen));
            sums.power = rille_jones_add(sums.power, 1,
                                         rille_jones_multiply(rille_jones_adjoint(seen), seen));
        }
    }
    return sums;
}

RILLE_ELEMENT rille_gains_normal rille_normal_add(rille_gains_normal a, rille_gains_normal b) {
    const rille_gains_normal sum = {rille_jones_add(a.pull, 1, b.pull),
                                    rille_jones_add(a.power, 1, b.power)};
    return sum;
}

RILLE_ELEMENT void rille_store_normal(const rille_gains_job *job, int64_t solution,
                                      rille_gains_normal sums) {
    job->normal[solution] =
        job->piece.first == job->batch.first ? sums : rille_normal_add(job->normal[solution], sums);
}

#endif
