/* The time scales in which files count, by ERFA's table of leap seconds. */
#include "core/error.h"
#include "rille/radio.h"
#include <erfa.h>
#include <erfam.h>
#include <math.h>
#include <strings.h>

/* UT1 keeps within 0.9 s of UTC, and TDB within 2 ms of TT. */
static const char *const civil[] = {"UTC", "UT1", "UT", "GMT"};
static const struct {
    const char *name;
    double ahead_of_tai;
} atomic[] = {{"TAI", 0},           {"IAT", 0},          {"GPS", -19},        {"TT", ERFA_TTMTAI},
              {"TDT", ERFA_TTMTAI}, {"ET", ERFA_TTMTAI}, {"TDB", ERFA_TTMTAI}};

/* TAI less UTC. Before 1960 there was no UTC, and ERFA gives 0. */
static double leap_seconds(double utc) {
    int year, month, day;
    double fraction, seconds = 0;
    if (isfinite(utc) &&
        eraJd2cal(ERFA_DJM0, utc / ERFA_DAYSEC, &year, &month, &day, &fraction) == 0)
        eraDat(year, month, day, fraction, &seconds);
    return seconds;
}

rille_status rille_time_offset(const char *scale, double time, double *offset, rille_error *err) {
    *offset = 0;
    for (int k = 0; k < RILLE_COUNT_OF(civil); k++)
        if (strcasecmp(scale, civil[k]) == 0) return RILLE_OK;
    for (int k = 0; k < RILLE_COUNT_OF(atomic); k++) {
        if (strcasecmp(scale, atomic[k].name) != 0) continue;
        const double tai = time - atomic[k].ahead_of_tai;
        *offset = atomic[k].ahead_of_tai + leap_seconds(tai - leap_seconds(tai));
        return RILLE_OK;
    }
    return RILLE_INVALID(err, "its times are in the scale %.20s, which cannot be turned into UTC",
                         scale);
}
