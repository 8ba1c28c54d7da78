from .warp_state cimport Lanes, Layout, Taps, Work


cdef void sort_lanes(const Work *work, Lanes *lanes, const Taps *taps, const Layout *layout) noexcept nogil
