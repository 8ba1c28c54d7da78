"""The jobs that run plans. Like the kernels, they are compiled into `variants` once for each instruction set."""
