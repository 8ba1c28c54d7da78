"""Turns files and decoded images into a model's input."""
