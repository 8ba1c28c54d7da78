"""The public functions: their signatures, and where each kind of array is sent."""
