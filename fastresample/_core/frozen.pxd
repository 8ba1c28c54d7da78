cpdef freeze(value)
cpdef lengths(size)
cpdef freeze_option(str name, value)
cpdef frozen(operation)
