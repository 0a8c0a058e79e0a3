/* Whether a problem has the rows and channels that its solver was made for. The times may differ,
 * as in a later scan, but must order and group the rows alike. */
#include "gains/solver.h"
#include "numeric/work.h"

static const char *const other[RILLE_GAINS_LABELS] = {
    "other baselines", "other baselines", "other channels",
    "rows that share their times in another way", "rows that share their times in another way"};

static void list_labels(rille_work *work, const rille_visibilities *vis,
                        const rille_array *labels[RILLE_GAINS_LABELS]) {
    labels[0] = vis->antenna1, labels[1] = vis->antenna2, labels[2] = vis->frequency;
    labels[3] = rille_work_argsort(work, vis->time);
    labels[4] = rille_work_changes(work, rille_work_take(work, vis->time, labels[3]));
}

rille_status rille_gains_note_rows(rille_gains_solver *self, const rille_visibilities *vis,
                                   rille_error *err) {
    RILLE_WORK(work, vis->data->context, err);
    const rille_array *labels[RILLE_GAINS_LABELS];
    list_labels(work, vis, labels);
    for (int k = 0; k < RILLE_GAINS_LABELS; k++)
        RILLE_DO(work, rille_array_copy(labels[k], labels[k]->dtype, &self->labels[k], err));
    return rille_work_status(work);
}

rille_status rille_gains_check_rows(const rille_gains_solver *self, const rille_visibilities *vis,
                                    rille_error *err) {
    RILLE_WORK(work, vis->data->context, err);
    const rille_array *labels[RILLE_GAINS_LABELS];
    list_labels(work, vis, labels);
    for (int k = 0; k < RILLE_GAINS_LABELS; k++) {
        const rille_array *planned =
            RILLE_STEP(work, rille_array_to, self->labels[k], work->context);
        if (RILLE_SUM_OF(work, "ne(a, b)", {"a", planned}, {"b", labels[k]}) > 0)
            RILLE_REFUSE(work, "the solver was made for %s", other[k]);
    }
    return rille_work_status(work);
}
