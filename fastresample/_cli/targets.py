"""Pairs each input file with the file to write."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .files.formats import HEIC_SUFFIXES, format_of, readable_suffixes

BySource = dict[Path, str]


def pair(inputs: Sequence[Path], output: str, suffix: str | None) -> tuple[dict[Path, Path], BySource, BySource]:
    """Returns the target of each source, an error for each input that has no target, and notes on inputs."""
    if suffix is not None:
        suffix = "." + suffix.lstrip(".")
        if format_of(suffix) is None:
            raise ValueError(f"--format {suffix[1:]} is not one that can be written: use png, jpg, webp, tiff, ...")
    destination = Path(output)
    if _names_a_file(output, inputs):
        if len(inputs) > 1 or inputs[0].is_dir():
            raise ValueError(f"-o {output} names one file: for a folder or several images, give a folder")
        if suffix is not None and format_of(suffix) != format_of(destination.suffix):
            raise ValueError(f"-o {output} and --format {suffix[1:]} disagree: drop one of them")
        return {inputs[0]: destination}, {}, {}

    targets: dict[Path, Path] = {}
    failures: BySource = {}
    notes: BySource = {}
    for given in inputs:
        if given.is_dir():
            found = {path: path.relative_to(given) for path in _image_files(given, destination, failures, notes)}
        else:
            found = {given: Path(given.name)}
        if not found:
            failures.setdefault(given, "there are no images in this folder")
        for source, name in found.items():
            if suffix is None and name.suffix.lower() in HEIC_SUFFIXES:
                name, notes[source] = name.with_suffix(".jpg"), "HEIC cannot be written, so the result is a JPEG"
            targets.setdefault(source, destination / (name.with_suffix(suffix) if suffix else name))
    return _without_clashes(targets, failures), failures, notes


def _names_a_file(output: str, inputs: Sequence[Path]) -> bool:
    path = Path(output)
    if output.endswith(("/", os.sep)) or path.is_dir():
        return False
    # A mistyped suffix should be an error, not the name of a new folder.
    is_one_file = len(inputs) == 1 and not inputs[0].is_dir()
    return path.exists() or format_of(path.suffix) is not None or (is_one_file and path.suffix[1:].isalpha())


def _image_files(folder: Path, destination: Path, failures: BySource, notes: BySource) -> Iterator[Path]:
    """Yields the image files at any depth, except hidden files and earlier results."""
    suffixes, results, others = readable_suffixes(), destination.resolve(), Counter[str]()

    def unreadable(error: OSError) -> None:
        failures[Path(error.filename)] = str(error.strerror)

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name).resolve() != results)
        # Following a link could replace files outside the folder.
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            notes[link] = "a link to a folder is not followed: give it as an input of its own"
        for path in (Path(parent, name) for name in sorted(files) if name[0] != "."):
            if path.suffix.lower() in suffixes and not path.is_fifo():
                yield path
            else:
                others[path.suffix.lower() or "none"] += 1
    if others:
        counts = ", ".join(f"{suffix} ({count})" for suffix, count in sorted(others.items()))
        notes[folder] = f"files with these suffixes are passed over: {counts}"


def _without_clashes(targets: dict[Path, Path], failures: BySource) -> dict[Path, Path]:
    """Even --overwrite does not let one result replace another, or an input that may not have been read yet."""
    sources = {os.path.realpath(source): source for source in targets}
    writers: dict[str, Path] = {}
    for source, target in targets.items():
        place = os.path.realpath(target)
        if (first := writers.setdefault(place, source)) != source:
            failures[source] = f"{target} is already the result of {first}: rename one, or resize them separately"
        elif place in sources and place != os.path.realpath(source):
            failures[source] = f"{target} is also an input: choose another folder with -o"
            del writers[place]
    return {source: target for source, target in targets.items() if source not in failures}
