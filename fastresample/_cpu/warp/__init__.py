"""The job that runs a Warp plan, and its kernels."""
