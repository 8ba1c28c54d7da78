"""Drop-ins for other libraries' resizes, and `patch`, which puts them under code that is not edited."""

from ._patch import patch

__all__ = ["patch"]
