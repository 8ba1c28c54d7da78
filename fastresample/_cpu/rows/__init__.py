"""Reading and writing the caller's rows: strides, types, alpha, light and missing values."""
