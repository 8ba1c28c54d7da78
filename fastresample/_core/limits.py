"""Sizes past which a call is refused before anything is allocated."""

#: The longest resized axis, before or after resizing. Tap tables index with int32.
MAX_LENGTH = 2**31 - 1

#: The most weights in one axis's tap table (outputs x taps). They take 2 GB as float64.
MAX_WEIGHTS = 2**28

#: The largest `up` or `down` of upfirdn2d.
MAX_FACTOR = 2**16

#: The most entries in an upfirdn2d filter.
MAX_FILTER_TAPS = 2**22
