"""Parses and checks the command line."""

import argparse
import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from .._core.source import Source
from .._ops.resize import conventions
from .._ops.resize.options import Resize
from .._version import __version__
from .printing import escaped

_LIBRARY_OPTIONS = ("method", "like", "antialias", "align_corners", "linear_light")
_EXAMPLES = """examples:
  fastresample resize photo.jpg -o small.jpg --size 800x
  fastresample resize photos -o thumbnails --size 256x256 --cover --format webp
  fastresample resize *.png -o half --scale 50% --method lanczos3 --linear-light
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Prints one line, without the usage text that would bury it."""
        self.exit(2, f"{self.prog}: error: {escaped(message, sys.stderr)}\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="fastresample", description="Fast, accurate resizing of image files.")
    parser.add_argument("--version", action="version", version=f"fastresample {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    resize = commands.add_parser(
        "resize", help="resize files and folders", epilog=_EXAMPLES, formatter_class=argparse.RawTextHelpFormatter
    )
    _add_resize(resize)
    _add_identify(commands.add_parser("identify", help="find out which resize turned one image into another"))
    info = commands.add_parser("info", help="describe this installation, or some image files")
    info.add_argument("files", nargs="*", type=Path, metavar="FILE")
    arguments = parser.parse_args(argv)
    if arguments.command == "resize":
        try:
            _check_resize(arguments)
        except ValueError as error:
            resize.error(str(error))
    return arguments


def resize_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Returns the options that are passed unchanged to `fr.resize`."""
    return {name: getattr(arguments, name) for name in _LIBRARY_OPTIONS}


def _add_resize(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="image files, or folders to search at any depth")
    add("-o", "--output", required=True, metavar="PATH", help="a folder, or a file name for a single image")
    amount = parser.add_mutually_exclusive_group(required=True).add_argument
    amount("--size", type=_size, metavar="WxH", help="width first: 800x600; 800x or x600 keeps the proportions")
    amount("--scale", type=_scale, metavar="FACTOR", help="such as 0.5 or 50%%")
    shape = parser.add_mutually_exclusive_group().add_argument
    shape("--fit", action="store_true", help="keep the proportions, and fit inside the size")
    shape("--cover", action="store_true", help="keep the proportions, fill the size, and cut off the rest")
    add("--no-enlarge", action="store_true", help="leave smaller images at their size")
    methods = ", ".join(conventions.find(None).methods)
    add("--method", default="linear", help=f"{methods}\n(default: linear)")
    likes = [name for name in conventions.BY_NAME if name]
    add("--like", type=str.lower, choices=likes, metavar="LIBRARY", help=f"compute as it would: {', '.join(likes)}")
    add("--antialias", action=argparse.BooleanOptionalAction, help="default: on, or as the library has it")
    add("--align-corners", action="store_true", help="keep the first and last pixels in their places")
    add("--linear-light", action="store_true", help="average sRGB values as light, so fine detail keeps its brightness")
    add("--full-decode", action="store_true", help="never decode a large JPEG at a reduced scale, which is faster")
    add("--format", metavar="SUFFIX", help="convert, such as to webp (default: each file keeps its format)")
    add(
        "--quality",
        type=_quality,
        metavar="1-100",
        help="of JPEG, WebP and AVIF (default: 95, or 100 for a lossless WebP or AVIF)",
    )
    add(
        "--metadata",
        choices=("safe", "all", "none"),
        help="safe keeps only credits, captions, dates, exposure and calibration\n"
        "(default: safe, but all for a result that replaces its source)",
    )
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--overwrite", action="store_true", help="replace files that exist")
    existing("--skip-existing", action="store_true", help="pass over images whose result exists")
    add("-j", "--jobs", type=_count, metavar="N", help="files to work on at once (default: one for each core)")
    add("-q", "--quiet", action="store_true", help="show no progress bar and no summary")


def _add_identify(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="the original image")
    add("result", type=Path, help="the resized image")
    add("--top", type=_count, default=10, metavar="N", help="how many calls to list (default: 10)")
    add("--diff", type=Path, metavar="FILE", help="write a picture of where the best call differs from the result")
    add("--overwrite", action="store_true", help="replace that picture if it exists")


def _check_resize(arguments: argparse.Namespace) -> None:
    if (arguments.fit or arguments.cover) and None in (arguments.size or (None,)):
        given = "--size" if arguments.size else "--scale"
        raise ValueError(f"--fit and --cover need a width and a height: give --size 800x600 in place of this {given}")
    # Reject bad options once here, not once per file. A TypeError depends on the file's dtype, so it can wait.
    with in_command_terms(), suppress(TypeError):
        Resize((2, 2), **resize_options(arguments)).resolve(Source((3, 3), "uint8", 1, (0, 1)))


@contextmanager
def in_command_terms() -> Iterator[None]:
    """Rewords the library's errors, whose advice names arrays and keywords, to name command-line options."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(_as_options(str(error))) from None


def _as_options(message: str) -> str:
    message = re.sub(r"convert x to [^,]*, or |, with the type unchanged|, or one of u?int8.*", "", message)
    message = message.replace("x has ", "it has ").replace("align_corners=False", "no --align-corners")
    message = message.replace("antialias=False", "--no-antialias")
    message = re.sub("for a majority vote.*", "use --method nearest, which keeps labels and palettes", message)
    keyword = rf"""\b({"|".join(_LIBRARY_OPTIONS)})=(?:True|['"]([^'"]*)['"])?"""
    return re.sub(keyword, lambda match: f"--{match[1].replace('_', '-')} {match[2] or ''}".rstrip(), message)


def _size(text: str) -> tuple[int | None, int | None]:
    """Parses WIDTHxHEIGHT into (height, width), which is the library's order."""
    match = re.fullmatch(r"(\d*)(?:\s*[x\N{MULTIPLICATION SIGN}]\s*(\d*))?", text.strip(), re.IGNORECASE)
    width, height = (match[1], match[1] if match[2] is None else match[2]) if match else ("", "")
    sides = (int(height) if height else None, int(width) if width else None)
    if 0 in sides or sides == (None, None):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size: give WIDTHxHEIGHT, such as 800x600, 800x or x600")
    return sides


def _scale(text: str) -> float:
    try:
        scale = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive factor, such as 0.5 or 50%")
    return scale


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, 1 or more")
    return int(text)


def _quality(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 1 to 100")
    return int(text)
