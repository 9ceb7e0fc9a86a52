/* Space-filling curves: one number for several, such that near numbers mean near points. */
#pragma once

#include "base/common.h"

typedef enum silt_curve_kind { SILT_CURVE_NONE, SILT_CURVE_Z, SILT_CURVE_HILBERT } silt_curve_kind;

enum { SILT_CURVE_POINTS = 1024 };

/* The coordinates of some points along one axis. */
typedef uint16_t silt_curve_axis[SILT_CURVE_POINTS];

/* Gives the first `count` points their places on the curve, and spoils `axes`. Coordinates have
 * `bits` bits, from 1 to 16, and all axes together at most 63. */
void silt_curve_places(silt_curve_kind kind, silt_curve_axis *axes, size_t axis_count,
                       unsigned bits, size_t count, int64_t *out);
