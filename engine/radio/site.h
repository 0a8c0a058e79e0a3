#ifndef RILLE_RADIO_SITE_H
#define RILLE_RADIO_SITE_H

/* Rows: east, north and outwards at a point of a sphere. */
void rille_tangent_axes(double longitude, double latitude, double axes[3][3]);

#endif
