from collections.abc import Sequence
from typing import Any

def run_batch(work: Sequence[tuple[Any, Any, Any]], threads: int | None) -> None: ...
