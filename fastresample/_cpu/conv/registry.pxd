from .horizontal cimport Horizontal, HorizontalPass
from .vertical cimport Vertical, VerticalPass


cdef Horizontal best_horizontal(Horizontal best, const HorizontalPass *step, double preparing)
cdef Vertical best_vertical(const VerticalPass *step)
