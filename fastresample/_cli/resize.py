"""``fastresample resize``."""

from __future__ import annotations

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm import tqdm

from .._config import get_num_threads
from .._resize import resize
from . import reading, targets, writing
from .arguments import resize_options


def run(arguments: Namespace) -> int:
    pairs, failures = targets.pair(arguments.inputs, arguments.output, arguments.format)
    for source, fault in failures.items():
        _say(f"{source}: error: {fault}")
    failed, written = len(failures), 0
    jobs = max(1, min(arguments.jobs or get_num_threads(), len(pairs)))
    # Codecs and kernels release the GIL, so threads will do.
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(_convert, *pair, arguments, 1 if jobs > 1 else None): pair[0] for pair in pairs.items()}
        for future in tqdm(as_completed(futures), total=len(futures), unit="file", disable=arguments.quiet or None):
            try:
                notes = future.result()
            except Exception as error:
                # Whatever one file does, the others are finished.
                _say(f"{futures[future]}: error: {_reason(error, futures[future])}")
                failed += 1
            else:
                written += 1
                for note in notes:
                    _say(f"{futures[future]}: note: {note}")
    finally:
        pool.shutdown(cancel_futures=True)
    if not arguments.quiet:
        _say(
            f"{written} written" + (f" to {arguments.output}" if written else "") + f", {failed} failed" * bool(failed)
        )
    return 1 if failed else 0


def _say(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


def _reason(error: Exception, source: Path) -> str:
    other = getattr(error, "filename2", None) or getattr(error, "filename", None)
    return reading.reason(error) + (f": {other}" if other and Path(other) != source else "")


def _convert(source: Path, target: Path, arguments: Namespace, threads: int | None) -> list[str]:
    writing.check_free(target, arguments.overwrite)
    image, notes = reading.read(source)
    exif = image.getexif()
    if not arguments.method.lower().startswith("nearest") or writing.loses_transparent_colour(image, target):
        image = reading.continuous(image)
        if image.info.pop("transparency", None) is not None:
            notes.append("its transparent grey level is made opaque: Pillow has no 16-bit opacity")
    if arguments.linear_light and image.mode in ("CMYK", "LAB", "I", "F"):
        raise ValueError(f"--linear-light is for sRGB, and this image has mode {image.mode}: leave the option out")
    resized = resize(image, threads=threads, **resize_options(arguments), **_extent(image, arguments))
    return notes + writing.write(resized, target, arguments.overwrite, arguments.quality, exif)


def _extent(image: Image.Image, arguments: Namespace) -> dict[str, Any]:
    """The size and window to ask for."""
    if arguments.scale is not None:
        return {"scale": arguments.scale}
    if None not in arguments.size and not (arguments.fit or arguments.cover):
        return {"size": arguments.size}
    lengths = image.height, image.width
    ratios = [wanted / length for wanted, length in zip(arguments.size, lengths, strict=True) if wanted]
    ratio = max(ratios) if arguments.cover else min(ratios)
    size = [max(round(length * ratio), 1) for length in lengths]
    if not arguments.cover:
        return {"size": size}
    sides = zip(size, arguments.size, strict=True)
    return {"size": size, "window": [slice((whole - kept) // 2, (whole + kept) // 2) for whole, kept in sides]}
