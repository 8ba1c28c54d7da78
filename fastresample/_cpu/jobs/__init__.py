"""What runs a plan. These, the packing and the kernels are compiled into `variants`, once for each instruction set."""
