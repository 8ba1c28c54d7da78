from .geometry cimport Geometry
