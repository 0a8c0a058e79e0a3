/* All the templates for one type, whose macros it then forgets. */
#include "crystal/slip_template.h"
#include "spectral/spline_template.h"

#include "crystal/grain_template.h"

#undef REAL
#undef TYPED
#undef MATH
#undef ROUNDING
#undef DAMPING
#undef SMALL_STEP
#undef SMALL_TURN
