cpdef frozen(operation)
