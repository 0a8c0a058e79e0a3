/* Where an array on the turning Earth looks, by ERFA's IAU 2006 precession and nutation. */
#include "radio/site.h"
#include "core/error.h"
#include "core/portable.h"
#include "rille/radio.h"
#include <erfa.h>
#include <erfam.h>

void rille_tangent_axes(double longitude, double latitude, double axes[3][3]) {
    eraIr(axes);
    eraRz(longitude + RILLE_PI / 2, axes);
    eraRx(RILLE_PI / 2 - latitude, axes);
}

/* Rows: the site's east, north and zenith in the ICRS. TT is about 69 s ahead of UTC, and the axis
 * moves too slowly for the leap seconds to matter. */
static rille_status local_axes(rille_site site, double time, double axes[3][3], rille_error *err) {
    if (!(fabs(site.latitude) <= RILLE_PI / 2) || !isfinite(site.longitude))
        return RILLE_INVALID(err,
                             "latitude %g and longitude %g (radians) are no place on Earth; "
                             "write degrees as \"-26.7deg\"",
                             site.latitude, site.longitude);
    if (!isfinite(time)) return RILLE_INVALID(err, "the time is not finite");
    double terrestrial[3][3], local[3][3];
    eraC2t06a(ERFA_DJM0, (time + 69) / ERFA_DAYSEC, ERFA_DJM0, time / ERFA_DAYSEC, 0, 0,
              terrestrial);
    rille_tangent_axes(site.longitude, site.latitude, local);
    eraRxr(local, terrestrial, axes);
    return RILLE_OK;
}

rille_status rille_site_zenith(rille_site site, double time, double *ra, double *dec, double *north,
                               rille_error *err) {
    double local[3][3], sky[3][3];
    RILLE_TRY(local_axes(site, time, local, err));
    eraC2s(local[2], ra, dec);
    *ra = eraAnp(*ra);
    rille_tangent_axes(*ra, *dec, sky);
    *north = atan2(eraPdp(local[1], sky[0]), eraPdp(local[1], sky[1]));
    return RILLE_OK;
}

rille_status rille_site_uvw_axes(rille_site site, double time, double ra, double dec,
                                 double axes[3][3], rille_error *err) {
    double local[3][3], sky[3][3];
    RILLE_TRY(local_axes(site, time, local, err));
    rille_tangent_axes(ra, dec, sky);
    eraTr(local, local);
    eraRxr(sky, local, axes);
    return RILLE_OK;
}

void rille_site_origin(rille_site site, double origin[3]) {
    eraGd2gc(ERFA_WGS84, site.longitude, site.latitude, 0, origin);
}
