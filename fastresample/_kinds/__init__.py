"""A handler for each kind of array. `apply.py` has the table of them."""
