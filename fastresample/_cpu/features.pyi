ARCHITECTURE: str
FEATURES: frozenset[str]
HAS_OPENMP: bool

def openmp_threads() -> int: ...
