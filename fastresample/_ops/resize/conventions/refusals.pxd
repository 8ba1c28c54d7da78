from ..request cimport Request

cpdef require_axes(Request request, str like, tuple counts)
cpdef require_type(Request request, str like, tuple types, str option=*)
