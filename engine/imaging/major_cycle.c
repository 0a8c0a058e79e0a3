/* CLEAN's major cycles (Schwab 1984, AJ 89, 1076), and when they end. Each takes the model that the
 * minor cycle has found, and makes the residual anew as the image of V - predict(model).
 *
 * The *scatter* is rille_image_noise of the residual. It is taken for noise only if the
 * visibilities bear that out. While it is well above their thermal noise, *trial* cycles go on that
 * each halve the peak. */
#include "imaging/clean.h"
#include <stdio.h>

#define MOST_SCATTER 1.5     /* times the thermal noise, for both are estimates */
#define LEAST_EXPLAINED 0.1  /* of the visibilities' power beyond noise, when the peak is halved */
#define MOST_UNEXPLAINED 3.0 /* times the thermal noise, for scatter that CLEAN cannot lower */
#define NEGLIGIBLE 1e-3      /* of the dirty peak, likewise */
#define SIGNIFICANT 7.0      /* times the noise, which no pixel of any image reaches by chance */

/* What a major cycle leaves. */
typedef struct {
    rille_array *pixels; /* NaN beyond the horizon */
    rille_array *known;  /* the same, with 0 for NaN */
    rille_array *values; /* of the samples */
    double scatter;
    double power; /* the sum of the squares of the pixels */
    bool is_read; /* the next has been filled */
    rille_noise_reading reading;
} residual;

typedef struct {
    rille_work *work; /* of the present step */
    const rille_clean_problem *problem;
    const rille_imaging_settings *settings;
    rille_minor_cycle *minor;
    rille_info *info;
    rille_noise_estimator estimator; /* started when it is first needed */
    residual now, before; /* the second has no arrays unless the last cycle can be undone */
    double peak_before;   /* at the start of the last cycle */
    bool was_trial;       /* the last cycle was one, and has not been judged yet */
    int cycles;
    double floor;        /* the peak that rounding leaves */
    bool is_masking;     /* the automatic mask is still growing */
    bool trusts_scatter; /* it is cautious, or cannot lower the scatter */
    bool has_ended;      /* the record has its stop reason */
} major;

static void clear_residual(residual *own) {
    RILLE_RELEASE(own->pixels, own->known, own->values);
    *own = (residual){0};
}

static void clear_major(major *self) {
    clear_residual(&self->now);
    clear_residual(&self->before);
    rille_noise_clear(&self->estimator);
}

static void set_residual(major *self, const rille_array *pixels, const rille_array *values) {
    RILLE_INNER_WORK(work, self->work);
    residual *own = &self->now;
    rille_work_keep(work, &own->pixels, pixels);
    rille_work_keep(work, &own->values, values);
    RILLE_UPDATE(work, &own->known, "where(isnan(x), 0, x)", {"x", pixels});
    own->power = RILLE_SUM_OF(work, "x * x", {"x", rille_work_as(work, own->known, RILLE_FLOAT64)});
    own->scatter = rille_work_item(work, RILLE_STEP(work, rille_image_noise, pixels), 0);
}

/* What the residual's visibilities say of its noise. */
static rille_noise_reading reading(major *self) {
    if (self->now.is_read) return self->now.reading;
    if (!self->estimator.places)
        rille_noise_start(self->work, &self->estimator, self->problem->imager,
                          self->problem->samples);
    self->now.is_read = true;
    return self->now.reading =
               rille_noise_read(self->work, &self->estimator, self->now.values, self->minor->model);
}

static double noise(major *self) {
    const double scatter = self->now.scatter;
    return self->trusts_scatter ? scatter : fmin(scatter, MOST_SCATTER * reading(self).thermal);
}

/* The peak to stop at, for that noise. */
static double level_for(const major *self, double noise) {
    const rille_imaging_settings *settings = self->settings;
    const double sigma = fmax(settings->sigma, self->is_masking ? settings->auto_mask : 0);
    return fmax(fmax(settings->threshold, sigma * noise), self->floor);
}

static rille_stop reason_for(const major *self, double level) {
    if (level == self->settings->threshold) return RILLE_STOP_THRESHOLD;
    return level == self->floor ? RILLE_STOP_ACCURACY : RILLE_STOP_NOISE;
}

static rille_phrase flux_phrase(double jansky) {
    static const char *const prefixes[] = {"", "m", "u"};
    int k = 0;
    for (; k < 2 && fabs(jansky) < 1; k++) jansky *= 1000;
    rille_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.4g %sJy", jansky, prefixes[k]);
    return phrase;
}

#define FAIL(self, reason, ...)                                                                    \
    ((self)->has_ended = true, (self)->info->stop = (reason),                                      \
     rille_error_set(&(self)->info->advice, __VA_ARGS__))

static void undo(major *self) {
    rille_minor_undo(self->work, self->minor);
    clear_residual(&self->now);
    self->now = self->before, self->before = (residual){0};
}

/* Emission in the image accounts for the visibilities as it is removed. If the last cycle hardly
 * did, it has only dug into what no image can explain. */
static void judge_trial(major *self) {
    const rille_noise_reading before = self->before.reading;
    RILLE_ASSERT(self->before.is_read);
    self->was_trial = false;
    if (before.mean_square - reading(self).mean_square >= LEAST_EXPLAINED * before.excess) return;
    undo(self);
    self->trusts_scatter = true;
}

/* Whether scatter that CLEAN could not lower is no noise. */
static bool is_doubtful(major *self) {
    if (!self->trusts_scatter || self->problem->is_cautious) return false;
    const rille_noise_reading own = reading(self);
    const double dirty_peak = self->floor / self->problem->imager->request.field.epsilon;
    return self->now.scatter > MOST_UNEXPLAINED * own.thermal &&
           !rille_noise_explains_rest(&self->estimator, self->now.scatter, own.mean_square) &&
           rille_work_largest(self->work, self->now.known) > NEGLIGIBLE * dirty_peak;
}

/* Whether the peak is at its level; and if not, whether a cycle that halves it would be a trial. */
static bool has_arrived(major *self, double peak, bool *is_trial) {
    const double level = level_for(self, self->now.scatter);
    /* Within an automatic mask the scatter will do, since the whole image is judged afterwards. */
    const bool is_masked = self->problem->has_auto_mask && !self->is_masking;
    *is_trial = false;
    if (peak > 2 * level || reason_for(self, level) != RILLE_STOP_NOISE || is_masked)
        return peak <= level;
    const double true_level = level_for(self, noise(self));
    *is_trial = peak > true_level && (peak <= level || peak > 2 * true_level);
    return peak <= true_level;
}

static bool stands_out(major *self, double peak, double level) {
    return peak > 2 * level && peak > SIGNIFICANT * noise(self);
}

/* The outcome once the peak is at its level. That peak is only of the mask and the scales, so this
 * looks at every pixel. */
static void give_verdict(major *self) {
    rille_work *work = self->work;
    const rille_array *known = self->now.known, *mask = self->minor->mask;
    double level = level_for(self, self->now.scatter);
    if (reason_for(self, level) == RILLE_STOP_NOISE) level = level_for(self, noise(self));
    const bool is_noise = reason_for(self, level) == RILLE_STOP_NOISE;
    const double peak = rille_work_largest(work, known),
                 inside =
                     mask ? rille_work_largest(work, RILLE_EVALUATE(work, "x * mask", {"x", known},
                                                                    {"mask", mask}))
                          : peak;
    if (is_noise && is_doubtful(self))
        FAIL(self, RILLE_STOP_STAGNATION,
             "the residual's scatter is %s, well above the thermal noise, and more components do "
             "not fit the visibilities; make the image or the mask larger, calibrate, or give a "
             "threshold",
             flux_phrase(self->now.scatter).text);
    else if (self->minor->scales[0].width > 0 && stands_out(self, inside, level))
        FAIL(self, RILLE_STOP_STAGNATION,
             "a peak of %s is left, which is smaller than any scale; add 0 to the scales",
             flux_phrase(inside).text);
    else if (is_noise && peak > inside && stands_out(self, peak, level))
        FAIL(self, RILLE_STOP_STAGNATION,
             "a peak of %s is left outside the mask; widen the mask, or give a threshold",
             flux_phrase(peak).text);
    else
        self->has_ended = true, self->info->stop = reason_for(self, level);
}

/* Cleaning within the automatic mask lowers the noise, and may so bring further sources to light.
 */
static bool mask_must_grow(major *self) {
    const rille_imaging_settings *settings = self->settings;
    if (!self->problem->has_auto_mask || self->problem->is_cautious) return false;
    rille_minor_choose(self->work, self->minor, self->now.known, false);
    const double peak = self->minor->peak;
    return peak > 1.2 * fmax(settings->threshold, self->floor) &&
           peak > 1.2 * fmax(settings->auto_mask, settings->sigma) * noise(self);
}

static double choose_goal(major *self, double peak, bool is_trial) {
    const double level =
        is_trial ? fmax(peak / 2, level_for(self, 0)) : level_for(self, self->now.scatter);
    const double goal = fmax(0.995 * level, is_trial ? 0 : (1 - self->settings->major_gain) * peak);
    /* A pause at the noise that the weights state lets the residual show whether that is true. */
    const double stated = rille_noise_unproven(self->work, &self->estimator, self->minor->model);
    return stated > 0 && peak > level_for(self, stated)
               ? fmax(goal, 0.995 * level_for(self, stated))
               : goal;
}

/* Cleans down to a goal, and images what is left. */
static void run_cycle(major *self, double peak, bool is_trial) {
    rille_work *work = self->work;
    rille_minor_cycle *minor = self->minor;
    const rille_imager *imager = self->problem->imager;
    const rille_samples *samples = self->problem->samples;
    clear_residual(&self->before);
    rille_minor_run(work, minor, self->now.known, choose_goal(self, peak, is_trial));
    if (minor->iterations == minor->saved_iterations) {
        FAIL(self, RILLE_STOP_STAGNATION, "no component lowers the peak; try other scales");
        return;
    }
    self->before = self->now, self->now = (residual){0};
    self->peak_before = peak, self->was_trial = is_trial, self->cycles++;
    const rille_array *predicted =
        RILLE_STEP(work, rille_gridder_degrid, imager->gridder, minor->model);
    const rille_array *values =
        RILLE_EVALUATE(work, "a - b", {"a", samples->values}, {"b", predicted});
    set_residual(
        self,
        rille_samples_image(work, imager->gridder, imager->request.field.dtype, samples, values),
        values);
}

static double misfit(major *self, const residual *own) {
    return RILLE_SUM_OF(self->work, "square(abs(z)) * w", {"z", own->values},
                        {"w", self->problem->samples->weights});
}

/* Whether the last cycle has left the residual brighter, stronger, and further from the data. */
static bool has_diverged(major *self, double peak) {
    if (!self->before.pixels || peak <= self->peak_before || self->now.power <= self->before.power)
        return false;
    return !(misfit(self, &self->now) <= misfit(self, &self->before));
}

/* The option whose limit has been reached, or NULL. */
static const char *spent_limit(const major *self) {
    if (self->cycles >= self->settings->max_cycles) return "max_cycles";
    return self->minor->iterations >= self->settings->max_iterations ? "max_iterations" : NULL;
}

/* One cycle, or one change of course. */
static void advance(major *self) {
    rille_minor_choose(self->work, self->minor, self->now.known, true);
    const double peak = self->minor->peak;
    bool is_trial;
    if (has_diverged(self, peak)) {
        undo(self);
        FAIL(self, RILLE_STOP_DIVERGED,
             "a major cycle raised the residual; try a smaller major_gain, or a mask");
    } else if (has_arrived(self, peak, &is_trial)) {
        if (!self->is_masking && !mask_must_grow(self)) {
            give_verdict(self);
            return;
        }
        clear_residual(&self->before);
        self->is_masking = !self->is_masking;
        rille_minor_freeze_masks(self->work, self->minor, !self->is_masking);
    } else if (spent_limit(self)) {
        FAIL(self, RILLE_STOP_ITERATION_LIMIT,
             "a peak of %s is left; raise %s, give a threshold, or for extended emission scales = "
             "true",
             flux_phrase(peak).text, spent_limit(self));
    } else if (self->before.pixels && self->was_trial) {
        judge_trial(self);
    } else {
        run_cycle(self, peak, is_trial);
    }
}

rille_array *rille_major_cycles(rille_work *outer, const rille_clean_problem *problem,
                                rille_minor_cycle *minor, rille_info *info) {
    RILLE_INNER_WORK(work, outer);
    __attribute__((cleanup(clear_major))) major self = {work,
                                                        problem,
                                                        &problem->settings,
                                                        minor,
                                                        info,
                                                        .is_masking = problem->has_auto_mask,
                                                        .trusts_scatter = problem->is_cautious};
    set_residual(&self, problem->dirty, problem->samples->values);
    self.floor = problem->imager->request.field.epsilon * rille_work_largest(work, self.now.known);
    while (rille_work_ok(work) && !self.has_ended) {
        RILLE_INNER_WORK(step, work);
        self.work = step;
        advance(&self);
        self.work = work;
        RILLE_DO(work, rille_interrupt_check(work->context, work->err));
    }
    rille_info_set_number(info, "iterations", (double)minor->iterations);
    rille_info_set_number(info, "cycles", self.cycles);
    rille_info_set_number(info, "noise", self.now.scatter);
    return rille_work_share(outer, self.now.pixels);
}
