/* Choosing among the sum, a slice and a whole table, and how fine a spline's table must be. */
#include "spectral/series.h"

enum { LEAST_ORDER = 2, MOST_CELLS = 1 << 28, ALL_AXES = (1 << RILLE_MAX_RANK) - 1 };

/* A spline's table holds the wave itself exactly, and adds its aliases. This is their power over
 * the wave's, at x cycles a cell. */
static double alias_power(double x, int order) {
    double sum = 0;
    for (int shift = 1; shift <= 4; shift++)
        sum +=
            __builtin_powi(x / (shift + x), 2 * order) + __builtin_powi(x / (shift - x), 2 * order);
    return sum;
}

/* The largest relative mean-square error that one axis gives any dataset. */
static double axis_error(const rille_band *band, int axis, int order, int32_t cells) {
    const rille_harmonics *harmonics = &band->harmonics;
    const int width = band->waves.width;
    double errors[RILLE_BAND] = {0}, worst = 0;
    for (int64_t place = harmonics->first[axis]; place < harmonics->first[axis + 1]; place++) {
        const double alias = alias_power(
            fabs((double)harmonics->numbers[place]) / band->repeats[axis] / cells, order);
        for (int set = 0; set < width; set++)
            errors[set] += alias * harmonics->powers[place * width + set];
    }
    for (int set = 0; set < width; set++) worst = fmax(worst, errors[set]);
    return worst;
}

/* The sum of the aliases' amplitudes over the wave's, with an integral for the far ones. */
static double alias_size(double x, int order) {
    double sum = 2 * __builtin_powi(x, order) / ((order - 1) * __builtin_powi(4.5 - x, order - 1));
    for (int shift = 1; shift <= 4; shift++)
        sum += __builtin_powi(x / (shift + x), order) + __builtin_powi(x / (shift - x), order);
    return sum;
}

/* The error at a point where all aliases of all waves are in phase. Those of one axis have aliases
 * of their own on the next. */
double rille_spline_bound(const rille_band *band, const rille_table_layout *layout) {
    const rille_harmonics *harmonics = &band->harmonics;
    const int width = band->waves.width;
    double bounds[RILLE_BAND] = {0}, worst = 0, growth = 1;
    for (int axis = 0; axis < band->waves.axes && layout->order > 0; axis++) {
        double largest = 0;
        if (layout->cells[axis] == 1) continue;
        for (int64_t place = harmonics->first[axis]; place < harmonics->first[axis + 1]; place++) {
            const double alias = alias_size(fabs((double)harmonics->numbers[place]) /
                                                band->repeats[axis] / layout->cells[axis],
                                            layout->order);
            largest = fmax(largest, alias);
            for (int set = 0; set < width; set++)
                bounds[set] += growth * alias * harmonics->sizes[place * width + set];
        }
        growth *= 1 + largest;
    }
    for (int set = 0; set < width; set++) worst = fmax(worst, bounds[set]);
    return worst;
}

/* Sizes that an FFT likes: 4, 5 or 6 times a power of two. */
static int32_t next_size(int32_t size) {
    const int32_t quarter = 1 << (29 - __builtin_clz(size));
    return size == 6 * quarter ? 8 * quarter : size + quarter;
}

/* The axes share the tolerance, and each passes on what it leaves unused. */
static double design_order(const rille_band *band, rille_spline_design *design, int order) {
    const double allowed = design->tolerance * design->tolerance;
    double used = 0;
    int left = 0;
    for (int axis = 0; axis < band->waves.axes; axis++)
        left += design->varying >> axis & 1 && band->highest[axis] > 0;
    for (int axis = 0; axis < band->waves.axes; axis++) {
        int32_t *cells = &design->cells[order][axis];
        *cells = 1;
        if (!(design->varying >> axis & 1) || band->highest[axis] == 0) continue;
        for (*cells = 4; *cells < 2 * band->highest[axis];) *cells = next_size(*cells);
        double error;
        while ((error = axis_error(band, axis, order, *cells)) > (allowed - used) / left)
            if ((*cells = next_size(*cells)) > MOST_CELLS) return INFINITY;
        used += error;
        left--;
    }
    return sqrt(used);
}

static const rille_spline_design *find_design(rille_band *band, double tolerance,
                                              unsigned varying) {
    rille_spline_design *design = &band->designs[varying != ALL_AXES];
    if (design->tolerance == tolerance && design->varying == varying) return design;
    *design = (rille_spline_design){tolerance, varying};
    for (int order = LEAST_ORDER; order <= RILLE_MOST_ORDER; order++)
        design->errors[order] = design_order(band, design, order);
    return design;
}

typedef struct {
    const rille_series *series;
    rille_band *band;
    const rille_demand *demand;
    rille_choice best;
    double least_bytes; /* of the tables that were too large */
} search;

static double build_seconds(const search *state, const rille_table_layout *layout) {
    const rille_lookup_costs *costs = &RILLE_KERNELS(spectral, state->series->context)->costs;
    const rille_waves *waves = &state->band->waves;
    const double cells = rille_table_cells(layout, waves->axes),
                 layer = (double)rille_table_layer_cells(layout, waves->axes);
    return costs->start +
           cells * waves->width * costs->element[state->series->dtype == RILLE_FLOAT64] +
           (double)waves->count * (cells / layer * costs->share + 2 / layer * costs->chain);
}

static double read_seconds(const search *state, const rille_table_layout *layout) {
    const rille_demand *demand = state->demand;
    double seconds = demand->tap_seconds
                         ? demand->tap_seconds
                         : RILLE_KERNELS(spectral, state->series->context)->costs.tap;
    for (int axis = 0; axis < state->band->waves.axes && layout->order; axis++)
        if (layout->cells[axis] > 1) seconds *= layout->order;
    return seconds * demand->points;
}

/* No value is above sqrt(2 waves) times the root mean square, which a packed cell's exponent must
 * reach. */
static int32_t cell_width_of(const search *state) {
    const rille_waves *waves = &state->band->waves;
    if (state->demand->cell_width) return state->demand->cell_width;
    const bool is_packed = RILLE_KERNELS(spectral, state->series->context)->packs &&
                           state->demand->on_grid && state->series->dtype == RILLE_FLOAT32 &&
                           waves->width == RILLE_BAND && waves->count < 1 << 26;
    return waves->width - is_packed;
}

/* On the grid every method gives the same values but for rounding. So there a table that is kept
 * costs nothing, and a whole one is built once the calls that it would have served have cost as
 * much. Off the grid, earlier calls must not decide what error a call gets. */
static void consider(search *state, rille_choice choice) {
    const rille_demand *demand = state->demand;
    rille_band *band = state->band;
    choice.layout.cell_width = cell_width_of(state);
    for (int axis = 0; axis < band->waves.axes; axis++)
        choice.layout.repeats[axis] = band->repeats[axis];
    const double bytes = rille_table_bytes(state->series, band, &choice.layout);
    if (bytes > (double)rille_band_budget(state->series, band, &demand->opts)) {
        state->least_bytes = fmin(state->least_bytes, bytes);
        return;
    }
    rille_table_arrange(&choice.layout, band->waves.axes);
    const double reading = read_seconds(state, &choice.layout);
    double building = build_seconds(state, &choice.layout);
    if (demand->on_grid && rille_table_is_free(band, demand, &choice)) building = 0;
    if (demand->on_grid && choice.method == RILLE_LOOKUP_TABLE) {
        building = fmax(0, building - band->spent);
        if (state->best.seconds < INFINITY) band->spent += fmax(0, state->best.seconds - reading);
    }
    choice.seconds = building + reading;
    if (choice.seconds < state->best.seconds) state->best = choice;
}

static void consider_tables(search *state, rille_lookup_method method, unsigned varying) {
    const rille_demand *demand = state->demand;
    const rille_shape grid = state->series->grid.shape;
    if (demand->opts.method != method && demand->opts.method != RILLE_LOOKUP_CHEAPEST) return;
    rille_choice choice = {method};
    if (demand->on_grid) {
        for (int axis = 0; axis < grid.rank; axis++)
            choice.layout.cells[axis] =
                varying >> axis & 1 ? (int32_t)grid.length[axis] / state->band->repeats[axis] : 1;
        consider(state, choice);
        return;
    }
    const rille_spline_design *design = find_design(state->band, demand->opts.tolerance, varying);
    const int most = demand->most_order ? demand->most_order : RILLE_MOST_ORDER;
    for (int order = LEAST_ORDER; order <= most; order++) {
        choice.layout.order = order;
        choice.error = design->errors[order];
        for (int axis = 0; axis < grid.rank; axis++)
            choice.layout.cells[axis] = design->cells[order][axis];
        if (choice.error < INFINITY) consider(state, choice);
    }
}

int64_t rille_band_budget(const rille_series *series, const rille_band *band,
                          const rille_lookup_opts *opts) {
    int64_t whole = opts->memory ? opts->memory : series->memory;
    if (whole == 0) whole = rille_context_memory(series->context, false).limit / 4;
    return whole / series->datasets * band->waves.width;
}

rille_status rille_check_lookup_opts(const rille_lookup_opts *opts, rille_error *err) {
    if (!(opts->tolerance >= 0 && opts->tolerance <= 0.1))
        return RILLE_INVALID(err, "the tolerance is %g, and may be 0 to 0.1", opts->tolerance);
    return RILLE_OK;
}

static rille_status refuse(const search *state, rille_error *err) {
    if (state->least_bytes == INFINITY)
        return RILLE_INVALID(err, "no table meets so small a tolerance; use the method 'sum'");
    const double bands = (double)state->series->datasets / state->band->waves.width;
    const int64_t budget = rille_band_budget(state->series, state->band, &state->demand->opts);
    return RILLE_INVALID(
        err, "it needs %s, and the budget is %s; raise the option 'memory', or change the method",
        rille_bytes_phrase(rille_budget_of(state->least_bytes * bands)).text,
        rille_bytes_phrase(rille_budget_of((double)budget * bands)).text);
}

rille_status rille_band_choose(const rille_series *series, rille_band *band,
                               const rille_demand *demand, rille_choice *choice, rille_error *err) {
    const rille_lookup_method method = demand->opts.method;
    const bool may_tabulate = demand->on_grid || demand->opts.tolerance > 0,
               may_slice = demand->varying != (1U << band->waves.axes) - 1,
               may_sum = method == RILLE_LOOKUP_CHEAPEST || method == RILLE_LOOKUP_SUM;
    if (!may_tabulate && !may_sum)
        return RILLE_INVALID(err, "off the grid, a table is interpolated; give a 'tolerance'");
    if (!may_slice && method == RILLE_LOOKUP_SLICE)
        return RILLE_INVALID(err, "a slice needs an axis on which all the points are equal");
    const double term =
        RILLE_KERNELS(spectral, series->context)->costs.term[series->dtype == RILLE_FLOAT64];
    search state = {series, band, demand, {RILLE_LOOKUP_SUM, .seconds = INFINITY}, INFINITY};
    if (may_sum) state.best.seconds = demand->points * (double)band->waves.count * term;
    if (may_tabulate && may_slice) consider_tables(&state, RILLE_LOOKUP_SLICE, demand->varying);
    if (may_tabulate && !demand->cell_width) consider_tables(&state, RILLE_LOOKUP_TABLE, ALL_AXES);
    if (state.best.seconds == INFINITY) return refuse(&state, err);
    *choice = state.best;
    return RILLE_OK;
}
