/* Tasks on the samples of a piece: weighing and screening them, and the float64 residual with what
 * is summed from it. */
#ifndef RILLE_GAINS_SAMPLE_TASKS_H
#define RILLE_GAINS_SAMPLE_TASKS_H

#include "gains/places.h"

RILLE_ELEMENT rille_gains_cell rille_cell_at(const rille_gains_batch *batch,
                                             const rille_gains_piece *piece, int32_t position) {
    rille_range among = piece->cells;
    while (among.end - among.first > 1) {
        const int32_t middle = among.first + (among.end - among.first) / 2;
        if (batch->plan.cells[middle].position <= position)
            among.first = middle;
        else
            among.end = middle;
    }
    return batch->plan.cells[among.first];
}

RILLE_ELEMENT int64_t rille_input_offset(const rille_gains_batch *batch,
                                         const rille_gains_piece *piece,
                                         const rille_gains_input *input, int32_t position,
                                         int32_t channel) {
    if (!input->elements) return 0;
    return (input->is_piece ? position - piece->first_position : batch->plan.rows[position]) *
               input->stride[1] +
           channel * input->stride[2];
}

RILLE_ELEMENT double rille_input_real(const rille_gains_input *input, int64_t at) {
    return input->is_wide ? ((const double *)input->elements)[at]
                          : ((const float *)input->elements)[at];
}

RILLE_ELEMENT bool rille_passes_cut(const rille_reading_job *job, int32_t position,
                                    int32_t channel) {
    const rille_gains_batch *batch = &job->batch;
    if (!job->inputs.uvw.elements) return true;
    const int64_t at = rille_input_offset(batch, &job->piece, &job->inputs.uvw, position, 0);
    const double metres = hypot(rille_input_real(&job->inputs.uvw, at),
                                rille_input_real(&job->inputs.uvw, at + job->inputs.uvw.stride[2])),
                 waves = metres * batch->plan.frequency[channel] / RILLE_LIGHT_SPEED;
    return metres >= batch->opts.min_length && metres <= batch->opts.max_length &&
           waves >= batch->opts.min_uv && waves <= batch->opts.max_uv;
}

typedef struct {
    float root[RILLE_CORRELATIONS]; /* of each correlation's weight */
    float total;                    /* the weight of the correlations that are not flagged */
    bool is_usable;
} rille_weighing;

RILLE_ELEMENT rille_weighing rille_weigh_sample(const rille_reading_job *job, int32_t position,
                                                int32_t channel) {
    rille_weighing result = {{0}, 0, rille_passes_cut(job, position, channel)};
    if (!result.is_usable) return result;
    const int64_t weights = rille_input_offset(&job->batch, &job->piece, &job->inputs.weight,
                                               position, channel),
                  flags = rille_input_offset(&job->batch, &job->piece, &job->inputs.flag, position,
                                             channel);
    RILLE_UNROLLED
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++) {
        const int32_t product = job->batch.product_of[correlation];
        if (product < 0) continue;
        const float weight =
            job->inputs.weight.elements
                ? (float)rille_input_real(&job->inputs.weight,
                                          weights + product * job->inputs.weight.stride[3])
                : 1;
        const bool is_clear =
            weight >= 0 && rille_is_finite(weight) &&
            !(job->inputs.flag.elements &&
              ((const uint8_t *)
                   job->inputs.flag.elements)[flags + product * job->inputs.flag.stride[3]]);
        result.is_usable &= is_clear;
        result.total += is_clear ? weight : 0;
        result.root[correlation] = sqrtf(weight);
    }
    if (!job->inputs.has_one_weight) return result;
    const float least =
        fminf(fminf(result.root[0], result.root[1]), fminf(result.root[2], result.root[3]));
    RILLE_UNROLLED
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++)
        result.root[correlation] = least;
    return result;
}

/* Clears `is_usable` if a value is not finite. */
RILLE_ELEMENT rille_correlations rille_read_weighted(const rille_gains_batch *batch,
                                                     const rille_gains_input *input, int64_t at,
                                                     rille_weighing *weighing) {
    rille_correlations value = {{{0}}};
    const bool is_mean = batch->opts.correlations == RILLE_MEAN_CORRELATION;
    RILLE_UNROLLED
    for (int correlation = 0; correlation < RILLE_CORRELATIONS; correlation++) {
        if (batch->product_of[correlation] < 0) continue;
        const int64_t place = at + batch->product_of[correlation] * input->stride[3];
        const rille_complex64 raw =
            input->is_wide ? rille_z_narrow(((const rille_complex128 *)input->elements)[place])
                           : ((const rille_complex64 *)input->elements)[place];
        const float root = is_mean ? sqrtf(weighing->total / 8) : weighing->root[correlation];
        weighing->is_usable &= (raw.re - raw.re) + (raw.im - raw.im) == 0;
        value.at[correlation] = rille_c(root * raw.re, root * raw.im);
    }
    if (!is_mean) return value;
    const rille_correlations mean = {
        {{value.at[0].re + value.at[3].re, value.at[0].im + value.at[3].im}}};
    return mean;
}

RILLE_ELEMENT int32_t rille_position_of(const rille_gains_batch *batch,
                                        const rille_gains_piece *piece, int64_t sample) {
    return piece->first_position + (int32_t)(sample / batch->plan.channels);
}

/* Copies a sample of the data and of every model, times the root of its weight. The lanes share
 * those vectors, and each gives 1 if it finds the sample unusable. */
RILLE_ELEMENT double rille_task_prepare_sample(const rille_reading_job *job, int64_t sample,
                                               int lane, int lanes) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t position = rille_position_of(batch, &job->piece, sample),
                  channel = (int32_t)(sample % batch->plan.channels),
                  directions = batch->plan.directions;
    rille_weighing weighing = rille_weigh_sample(job, position, channel);
    if (lane == 0 && job->inputs.tally) job->inputs.tally[sample] = rille_c(weighing.total, 1);
    if (!weighing.is_usable) return 1;
    const int64_t to = rille_sample_offset(batch, &job->piece, position, channel),
                  models =
                      rille_input_offset(batch, &job->piece, &job->inputs.model, position, channel);
    if (lane == directions % lanes)
        job->piece.samples.data[to] = rille_read_weighted(
            batch, &job->inputs.data,
            rille_input_offset(batch, &job->piece, &job->inputs.data, position, channel),
            &weighing);
    for (int32_t d = lane; d < directions; d += lanes)
        job->piece.samples.model[to + d * job->piece.samples.direction_stride] =
            rille_read_weighted(batch, &job->inputs.model, models + d * job->inputs.model.stride[0],
                                &weighing);
    return !weighing.is_usable;
}

/* An unusable sample becomes zeros, and so does an autocorrelation. */
RILLE_ELEMENT void rille_task_prepare_sample_end(const rille_reading_job *job, int64_t sample,
                                                 double objections) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t position = rille_position_of(batch, &job->piece, sample);
    const rille_gains_cell cell = rille_cell_at(batch, &job->piece, position);
    if (objections == 0 && cell.p != cell.q) return;
    const int64_t to =
        rille_sample_offset(batch, &job->piece, position, (int32_t)(sample % batch->plan.channels));
    const rille_correlations zero = {{{0}}};
    for (int32_t d = 0; d <= batch->plan.directions; d++)
        rille_vector_of(batch, &job->piece, d)[to] = zero;
    if (job->inputs.tally) job->inputs.tally[sample].im = 0;
}

RILLE_ELEMENT bool rille_is_in_piece(const rille_gains_piece *piece, int32_t cell) {
    return cell >= piece->cells.first && cell < piece->cells.end;
}

/* Of an array that is [position of the piece][channel]. */
RILLE_ELEMENT int64_t rille_nth_in_piece(const rille_gains_batch *batch,
                                         const rille_gains_piece *piece,
                                         const rille_gains_unit *unit, int32_t n) {
    return (int64_t)(unit->cell.position - piece->first_position + n / unit->width) *
               batch->plan.channels +
           unit->channel + n % unit->width;
}

/* An item is [interval][antenna][block]. Autocorrelations have weight here, as in DP3. */
RILLE_ELEMENT void rille_task_survey_antenna(const rille_reading_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t line = (int32_t)(item / batch->plan.blocks);
    const rille_gains_place place = {line / batch->plan.antennas, line % batch->plan.antennas, -1,
                                     (int32_t)(item % batch->plan.blocks)};
    const rille_range links = rille_links_of(batch, place);
    rille_sums sums = batch->survey[item];
    for (int32_t k = links.first; k < links.end; k++) {
        const int32_t cell = batch->plan.links[k].cell;
        if (!rille_is_in_piece(&job->piece, cell)) continue;
        const rille_gains_unit unit = rille_unit_of(batch, cell, place.block);
        for (int32_t n = 0;
             n < (batch->plan.cells[cell + 1].position - unit.cell.position) * unit.width; n++) {
            const rille_complex64 tally =
                job->inputs.tally[rille_nth_in_piece(batch, &job->piece, &unit, n)];
            sums.first += tally.re;
            sums.second += tally.im;
        }
    }
    batch->survey[item] = sums;
}

/* An item is [interval][block]. The survey counts each sample for both its antennas. */
RILLE_ELEMENT void rille_task_judge_block(const rille_reading_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t interval = (int32_t)(item / batch->plan.blocks),
                  block = (int32_t)(item % batch->plan.blocks);
    const rille_gains_interval *bounds = batch->plan.intervals + batch->first_interval + interval;
    double all = 0, usable = 0;
    for (int32_t cell = bounds[0].cell; cell < bounds[1].cell; cell++)
        all += 2.0 * rille_unit_of(batch, cell, block).count;
    for (int32_t antenna = 0; antenna < batch->plan.antennas; antenna++)
        usable +=
            batch
                ->survey[((int64_t)interval * batch->plan.antennas + antenna) * batch->plan.blocks +
                         block]
                .second;
    batch->is_dropped[item] = usable < batch->opts.min_fraction * all;
}

/* Sums want the residual when they take a centre, and the data when float32 will not do. */
RILLE_ELEMENT bool rille_wants_residual(const rille_gains_batch *batch, int32_t interval) {
    const rille_gains_state *state = &batch->states[interval];
    if (batch->opts.strategy == RILLE_BY_SUMS) return state->activity == RILLE_AWAITS_CENTRE;
    return state->activity == RILLE_RUNNING && (batch->noise == 0 || state->centres > 0);
}

RILLE_ELEMENT rille_jones rille_gain_of(const rille_gains_batch *batch,
                                        const rille_gains_iterates *solve, int32_t solution) {
    return rille_jones_load(rille_entries_in(batch, solve->gains, solution), batch->entries);
}

RILLE_ELEMENT void rille_task_find_residual(const rille_proposal_job *job, int64_t sample) {
    const rille_gains_batch *batch = &job->batch;
    const int32_t position = job->piece.first_position + (int32_t)(sample / batch->plan.channels),
                  channel = (int32_t)(sample % batch->plan.channels),
                  block = batch->plan.block_of[channel];
    const rille_gains_cell cell = rille_cell_at(batch, &job->piece, position);
    if (!rille_wants_residual(batch, cell.interval - batch->first_interval)) return;
    const int64_t at = rille_sample_offset(batch, &job->piece, position, channel);
    rille_jones residual = rille_jones_widen(job->piece.samples.data[at]);
    for (int32_t d = 0; d < batch->plan.directions; d++)
        residual = rille_jones_add(
            residual, -1,
            rille_jones_corrupt(
                rille_gain_of(batch, &job->solve, rille_solution_in(batch, cell, cell.p, d, block)),
                rille_jones_widen(rille_vector_of(batch, &job->piece, d)[at]),
                rille_gain_of(batch, &job->solve, rille_solution_in(batch, cell, cell.q, d, block)),
                batch->entries == RILLE_CORRELATIONS));
    const rille_correlations narrow = {
        {rille_z_narrow(residual.at[0]), rille_z_narrow(residual.at[1]),
         rille_z_narrow(residual.at[2]), rille_z_narrow(residual.at[3])}};
    job->piece.residual[sample] = narrow;
}

/* An item is [direction][unit of the piece]. */
RILLE_ELEMENT void rille_task_centre_sums(const rille_proposal_job *job, int64_t item) {
    const rille_gains_batch *batch = &job->batch;
    const int64_t units = rille_units_in(batch, job->piece.cells);
    const int32_t direction = (int32_t)(item / units);
    const rille_gains_unit unit = rille_nth_unit(batch, &job->piece, item % units);
    if (!rille_wants_residual(batch, unit.cell.interval - batch->first_interval)) return;
    rille_jones sum = {{{0}}};
    for (int32_t n = 0; n < unit.count; n++) {
        const rille_jones
            residual = rille_jones_widen(
                job->piece.residual[rille_nth_in_piece(batch, &job->piece, &unit, n)]),
            model = rille_jones_widen(rille_vector_of(
                batch, &job->piece, direction)[rille_nth_offset(batch, &job->piece, &unit, n)]);
        for (int k = 0; k < RILLE_CORRELATIONS; k++)
            sum.at[k] = rille_z_add(sum.at[k], rille_z_correlate(residual.at[k], model.at[k]));
    }
    rille_complex64 *cross = job->sums.cross + direction * job->sums.items +
                             rille_nth_item(batch, &job->sums, &job->piece, item % units);
    for (int k = 0; k < RILLE_CORRELATIONS; k++) cross[k] = rille_z_narrow(sum.at[k]);
}

/* One lane's share of a solution's normal equations. A cell's second antenna sees the adjoints. */
RILLE_ELEMENT rille_gains_normal rille_collect_normal(const rille_proposal_job *job,
                                                      rille_gains_place place, int lane,
                                                      int lanes) {
    const rille_gains_batch *batch = &job->batch;
    int sharing = 1; /* lanes for each link */
    while (sharing < lanes && 2 * sharing <= batch->cell_samples) sharing *= 2;
    const rille_range links = rille_links_of(batch, place);
    const rille_correlations *models =
        rille_vector_of(batch, &job->piece, batch->plan.direction_of[place.slot]);
    rille_gains_normal sums = {{{{0}}}};
    for (int32_t k = links.first + lane / sharing; k < links.end; k += lanes / sharing) {
        const rille_gains_link link = batch->plan.links[k];
        if (!rille_is_in_piece(&job->piece, link.cell)) continue;
        const rille_gains_unit unit = rille_unit_of(batch, link.cell, place.block);
        const rille_jones other = rille_gain_of(
            batch, &job->solve,
            rille_solution_at(batch, place.interval, link.other, place.slot, place.block));
        for (int32_t n = lane % sharing; n < unit.count; n += sharing) {
            const rille_jones
                residual = rille_jones_widen(
                    job->piece.residual[rille_nth_in_piece(batch, &job->piece, &unit, n)]),
                model = rille_jones_widen(models[rille_nth_offset(batch, &job->piece, &unit, n)]),
                seen = rille_jones_multiply(other,
                                            link.is_second ? model : rille_jones_adjoint(model));
            sums.numerator = rille_jones_add(
                sums.numerator, 1,
                rille_jones_multiply(link.is_second ? rille_jones_adjoint(residual) : residual,
                                     seen));
            sums.denominator = rille_jones_add(
                sums.denominator, 1, rille_jones_multiply(rille_jones_adjoint(seen), seen));
        }
    }
    return sums;
}

RILLE_ELEMENT rille_gains_normal rille_normal_add(rille_gains_normal a, rille_gains_normal b) {
    const rille_gains_normal sum = {rille_jones_add(a.numerator, 1, b.numerator),
                                    rille_jones_add(a.denominator, 1, b.denominator)};
    return sum;
}

RILLE_ELEMENT void rille_store_normal(const rille_proposal_job *job, int64_t solution,
                                      rille_gains_normal sums) {
    job->sums.normal[solution] = job->piece.cells.first == job->batch.cells.first
                                     ? sums
                                     : rille_normal_add(job->sums.normal[solution], sums);
}

#endif
