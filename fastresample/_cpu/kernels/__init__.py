"""The loops over samples. Their trailing arguments are constants, so each inlined call is a specialised copy."""
