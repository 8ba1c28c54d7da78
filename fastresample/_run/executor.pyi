from typing import Any

from .._core.operation import Operation, Window

def run(
    operation: Operation,
    x: Any,
    out: Any,
    threads: int | None,
    backend: str | None,
    operands: tuple[Any, ...] = (),
    window: Window | None = None,
) -> Any: ...

class Batch:
    def __init__(self, threads: int | None, backend: str | None) -> None: ...
    def add(self, operation: Operation, x: Any, out: Any, operands: tuple[Any, ...] = ()) -> None: ...
    def run(self) -> None: ...

def check_threads(threads: Any, name: str = "threads") -> None: ...
