"""Prints untrusted text, such as file names, with terminal control codes escaped."""

import re
from typing import TextIO

# This matches control codes, line separators, bidirectional marks, and the undecodable bytes of file names.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(line: str, stream: TextIO) -> str:
    line = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], line)
    encoding = stream.encoding or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)


def print_escaped(line: str, stream: TextIO) -> None:
    print(escaped(line, stream), file=stream)


def reason(error: BaseException) -> str:
    """Describes an error without its file name, for a line that already names the file."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
