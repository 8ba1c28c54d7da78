"""The vector operations, and a C header that supplies them for each instruction set."""
