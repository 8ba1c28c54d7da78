# One variant of the engine. Each file uses only those above it.
#
# Kernels are `cdef inline` functions whose trailing arguments are constants at every call. They
# are always inlined, so each call compiles to a copy specialised for those constants.

include "job.pxi"
include "ahead.pxi"
include "arithmetic.pxi"
include "windows.pxi"
include "opacity.pxi"
include "transpose.pxi"
include "weigh.pxi"
include "weigh_table.pxi"
include "pick.pxi"
include "pick_table.pxi"
include "slide.pxi"
include "horizontal.pxi"
include "gather.pxi"
include "convert.pxi"
include "stages.pxi"
include "rows.pxi"
include "nearest.pxi"
include "halve.pxi"
include "blend.pxi"
include "side_by_side.pxi"
include "pipeline.pxi"
include "separable.pxi"
include "fir.pxi"
