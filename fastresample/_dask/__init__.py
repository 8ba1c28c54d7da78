"""Resizes dask arrays lazily: `tiles` divides the work, and `graph` makes tasks of it."""
