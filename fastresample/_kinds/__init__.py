"""One row for each kind of array. `apply.py` has the table."""
