"""The ``fastresample`` command."""

import signal
import sys
from collections.abc import Sequence
from threading import current_thread, main_thread

from .._api.config import show_config
from .arguments import parse
from .printing import print_escaped

__all__ = ["main"]

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, or 1 if anything failed. A wrong command line exits with 2."""
    arguments = parse(argv)
    if arguments.command == "info" and not arguments.files:
        show_config()
        return 0
    try:
        from . import identify, info, resize
        from .files.reading import configure_codecs
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("PIL", "imagecodecs", "simplejpeg", "tqdm"):
            raise
        print('fastresample: this command needs its codecs: pip install "fastresample[cli]"', file=sys.stderr)
        return 1
    configure_codecs()
    # On SIGTERM, as on Ctrl-C, the command finishes the files that it has started.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler) if current_thread() is main_thread() else None
    try:
        return {"resize": resize.run, "identify": identify.run, "info": info.run}[arguments.command](arguments)
    except (OSError, ValueError, TypeError, MemoryError) as error:
        print_escaped(f"fastresample: {error}", sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
