"""The public functions, which collect their arguments and pass them to `apply`."""
