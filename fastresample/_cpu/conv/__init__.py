"""Separable convolution: the kernels of each pass, and the packing of their tables."""
