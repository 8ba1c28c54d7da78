"""Sizes past which a call is refused before anything is allocated."""

#: Of a resized axis, before and after: tap tables index with int32.
MAX_LENGTH = 2**31 - 1

#: Weights in one axis's tap table (outputs x taps): 2 GB while they are float64.
MAX_WEIGHTS = 2**28

#: upfirdn2d's `up` and `down`.
MAX_FACTOR = 2**16

#: Entries in an upfirdn2d filter.
MAX_FILTER_TAPS = 2**22
