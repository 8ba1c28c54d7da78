from typing import Any

from ..._core.source import Source
from .request import Request

def resolve(options: Any, source: Source) -> Request: ...
