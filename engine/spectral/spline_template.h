/* B-spline weights in the type REAL, under the name that TYPED gives. */

/* Fills the weights of `order` cells round a place, which is counted in cells. Gives the first. */
RILLE_ELEMENT int32_t TYPED(rille_spline)(int order, REAL place, REAL *weights) {
    const REAL shifted = place - (REAL)(order - 2) / 2,
               first = sizeof(REAL) == 4 ? floorf((float)shifted) : (REAL)floor((double)shifted),
               x = shifted - first;
    weights[0] = 1;
    RILLE_WRITTEN_OUT
    for (int degree = 1; degree < RILLE_MOST_ORDER; degree++) {
        if (degree >= order) break;
        REAL carried = 0;
        RILLE_WRITTEN_OUT
        for (int k = 0; k < degree; k++) {
            const REAL share = weights[k] * (1 / (REAL)degree);
            weights[k] = carried + ((REAL)(k + 1) - x) * share;
            carried = (x + (REAL)(degree - k - 1)) * share;
        }
        weights[degree] = carried;
    }
    return (int32_t)first;
}
