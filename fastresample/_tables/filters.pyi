RADII: dict[str, float]
IN_FLOAT64: dict[str, str]

def radius_of(method: str) -> float: ...
