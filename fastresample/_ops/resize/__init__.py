"""Resizing: options become a request, and a convention turns that into a plan."""
