/* Complex functions of one precision, for element_template.h. There is no include guard. */

RILLE_ELEMENT T Z(make)(PART_T re, PART_T im) {
    const T z = {re, im};
    return z;
}

RILLE_ELEMENT bool Z(equal)(T a, T b) { return a.re == b.re && a.im == b.im; }
RILLE_ELEMENT T Z(add)(T a, T b) { return Z(make)(a.re + b.re, a.im + b.im); }
RILLE_ELEMENT T Z(subtract)(T a, T b) { return Z(make)(a.re - b.re, a.im - b.im); }

RILLE_ELEMENT T Z(multiply)(T a, T b) {
    return Z(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method, which does not overflow by squaring the divisor. */
RILLE_ELEMENT T Z(divide)(T a, T b) {
    if (b.im == 0) return Z(make)(a.re / b.re, a.im / b.re);
    if (M(fabs)(b.re) >= M(fabs)(b.im)) {
        const PART_T ratio = b.im / b.re, scale = b.re + b.im * ratio;
        return Z(make)((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
    }
    const PART_T ratio = b.re / b.im, scale = b.re * ratio + b.im;
    return Z(make)((a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale);
}

/* The root whose formula has no cancellation comes first, and the other part follows from it. */
RILLE_ELEMENT T Z(sqrt)(T a) {
    if (a.re == 0 && a.im == 0) return Z(make)(0, a.im);
    const PART_T larger = M(sqrt)(M(fabs)(a.re) / 2 + M(hypot)(a.re / 2, a.im / 2));
    const PART_T smaller = M(fabs)(a.im) / (2 * larger);
    if (a.re >= 0) return Z(make)(larger, M(copysign)(smaller, a.im));
    return Z(make)(smaller, M(copysign)(larger, a.im));
}

/* A zero stays zero even when the other factor has overflowed. */
RILLE_ELEMENT PART_T Z(scaled)(PART_T size, PART_T wave) { return wave == 0 ? wave : size * wave; }

RILLE_ELEMENT T Z(exp)(T a) {
    const PART_T size = M(exp)(a.re);
    return Z(make)(size * M(cos)(a.im), Z(scaled)(size, M(sin)(a.im)));
}

RILLE_ELEMENT T Z(log)(T a) { return Z(make)(M(log)(M(hypot)(a.re, a.im)), M(atan2)(a.im, a.re)); }

RILLE_ELEMENT T Z(pow)(T a, T b) {
    if (b.re == 0 && b.im == 0) return Z(make)(1, 0);
    if (a.re == 0 && a.im == 0 && b.re > 0) return Z(make)(0, 0);
    return Z(exp)(Z(multiply)(b, Z(log)(a)));
}

RILLE_ELEMENT T Z(sinh)(T a) {
    return Z(make)(M(sinh)(a.re) * M(cos)(a.im), Z(scaled)(M(cosh)(a.re), M(sin)(a.im)));
}

RILLE_ELEMENT T Z(cosh)(T a) {
    return Z(make)(M(cosh)(a.re) * M(cos)(a.im), Z(scaled)(M(sinh)(a.re), M(sin)(a.im)));
}

RILLE_ELEMENT T Z(tanh)(T a) {
    const PART_T sine = M(sin)(a.im), cosine = M(cos)(a.im), reach = M(fabs)(a.re);
    if (reach > 20)
        return Z(make)(M(copysign)((PART_T)1, a.re), 4 * sine * cosine * M(exp)(-2 * reach));
    const PART_T growth = M(sinh)(a.re), scale = growth * growth + cosine * cosine;
    return Z(make)(growth * M(cosh)(a.re) / scale, sine * cosine / scale);
}

/* The circular functions are the hyperbolic ones, a quarter turn away. */
RILLE_ELEMENT T Z(times_i)(T a) { return Z(make)(-a.im, a.re); }
RILLE_ELEMENT T Z(over_i)(T a) { return Z(make)(a.im, -a.re); }
RILLE_ELEMENT T Z(sin)(T a) { return Z(over_i)(Z(sinh)(Z(times_i)(a))); }
RILLE_ELEMENT T Z(cos)(T a) { return Z(cosh)(Z(times_i)(a)); }
RILLE_ELEMENT T Z(tan)(T a) { return Z(over_i)(Z(tanh)(Z(times_i)(a))); }
