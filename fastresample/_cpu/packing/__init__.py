"""Lays tap tables out as the kernels read them."""
