#include "core/error.h"
#include <stdarg.h>
#include <stdio.h>

const char *rille_version(void) { return RILLE_VERSION; }

void rille_error_set(rille_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
}

rille_status rille_error_about(const char *subject, rille_status status, rille_error *err) {
    if (status == RILLE_OK || status == RILLE_EINTERRUPTED) return status;
    const rille_error cause = *err;
    return RILLE_FAIL(err, status, "%.200s: %s", subject, cause.message);
}

rille_phrase rille_bytes_phrase(int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++) amount /= 1024;
    rille_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit > 0, amount, units[unit]);
    return phrase;
}
