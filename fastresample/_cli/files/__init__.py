"""Reads and writes image files with their frames and metadata. It needs the extra ``cli``."""
