from .request cimport Convention, Request

cdef _check_options(options, Convention convention, source, dtype)
cdef _check_option(options, Convention convention, str name, bint is_used)
cdef _check_types(source, dtype, method)
cdef tuple _axes(options, shape)
cdef tuple _span(options, Convention convention, index, place, n, Py_ssize_t count)
