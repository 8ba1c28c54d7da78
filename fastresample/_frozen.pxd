cpdef tuple freeze_options(tuple options)
