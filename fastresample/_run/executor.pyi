from collections.abc import Iterable
from typing import Any

from .._core.operation import Operation

def run(
    operation: Operation, x: Any, out: Any, threads: int | None, backend: str | None, operand: Any = None
) -> Any: ...
def run_batch(work: Iterable[tuple[Operation, Any, Any]], threads: int | None) -> None: ...
def check_threads(threads: Any, name: str = "threads") -> None: ...
