"""`warp` and `remap`: their options, their matrices, and the resizes that come first."""
