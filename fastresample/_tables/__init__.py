"""Positions, filters and tap tables."""
