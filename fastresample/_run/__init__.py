"""Runs operations: one executor, one cache, and the backends."""
