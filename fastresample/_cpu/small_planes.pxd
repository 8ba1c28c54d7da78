from .geometry cimport Geometry, Layout
