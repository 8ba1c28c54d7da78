cpdef run(operation, x, out, threads, backend, tuple operands=*, window=*)
