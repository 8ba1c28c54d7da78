"""One kind of error for whatever a decoder finds wrong."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import UnidentifiedImageError


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise OSError("not an image, or not in a format that can be read") from None
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'reading it needs {error.name}: pip install "fastresample[files]"') from error
    except (OSError, MemoryError):
        raise
    except Exception as error:
        # Decoders report damage by many types: SyntaxError, EOFError, struct.error, ...
        raise OSError(f"cannot be decoded: {error}") from error
