"""The share of an H100's copy bandwidth that each hot kernel's instructions allow: a ceiling, not a measurement.

A loop's instructions come from the sm_90 machine code, and its trips from the emulator. Both sides of a branch are
counted, and so are the lanes of a warp that have nothing to do.
"""

import importlib.metadata
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from cases import LARGE_ROWS
from counting import count

# 132 multiprocessors that each start an instruction of 4 warps in a cycle of 1.98 GHz, against a copy at 3.0 TB/s.
WARP_INSTRUCTIONS_PER_BYTE = 132 * 4 * 1.98e9 / 3.0e12
SOURCES = Path(__file__).parents[1] / "csrc" / "kernels"
CUBINS = Path(__file__).parents[1] / "build" / "cubins"
STEADY_LOOPS = {
    f"{path.name}:{number}"
    for path in SOURCES.iterdir()
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "for (" in line and "STEADY(" in line
}


def listings(folder):
    """The lines of each kernel's machine code, by its symbol."""
    tool = shutil.which("nvdisasm")
    tool = tool or importlib.metadata.distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
    found = {}
    for cubin in folder.glob("*.cubin"):
        text = subprocess.check_output([tool, "--print-code", "--print-line-info-inline", cubin], text=True)
        parts = re.split(r"^\.text\.(\w+):$", text, flags=re.MULTILINE)
        found |= dict(zip(parts[1::2], map(str.splitlines, parts[2::2]), strict=True))
    return found


def loops_in(listing):
    """The number of instructions, and for each steady loop its first and last one and its place in the source."""
    labels, loops, places, length, is_after_place = {}, {}, [], 0, False
    for line in listing:
        if label := re.match(r"(\.L_x_\d+):", line):
            labels[label[1]] = length
        elif place := re.search(r'//## File ".*?([\w.]+)", line (\d+)', line):
            places = [*places[: len(places) * is_after_place], f"{place[1]}:{place[2]}"]
            is_after_place = True
        elif re.match(r"\s+/\*\w+\*/", line) and " NOP" not in line:
            target = re.search(r"BRA.*(\.L_x_\d+)", line)
            if target and target[1] in labels and places[0] in STEADY_LOOPS:
                loops[labels[target[1]]] = length, places[0]
            elif target and target[1] in labels:
                loops.setdefault(labels[target[1]], (length, None))
            length, is_after_place = length + 1, False
    return length, sorted((first, last, place) for first, (last, place) in loops.items())


def instructions(listing, counts):
    """All that a launch's warps issue."""
    length, loops = loops_in(listing)
    owners = ["warps"] * length
    for first, last, place in loops:
        holds_steady = any(inner and first <= start <= last for start, _, inner in loops)
        if place:
            owners[first : last + 1] = [(place, first)] * (last + 1 - first)
        elif owners[first] == "warps" and not holds_steady:
            # It repairs NaNs, or walks the axes past the fourth.
            owners[first : last + 1] = [None] * (last + 1 - first)
    # Where the compiler made several copies of a loop, the longest is taken for the one that runs.
    sizes = defaultdict(int, warps=owners.count("warps"))
    for first, _, place in loops:
        sizes[place] = max(sizes[place], owners.count((place, first)))
    unseen = [place for place in counts if place in STEADY_LOOPS and not sizes[place]]
    assert not unseen, f"the machine code has no loop for {unseen}"
    return sum(size * counts.get(place, 0) for place, size in sizes.items())


def ceiling(code, counted):
    return counted.nbytes * WARP_INSTRUCTIONS_PER_BYTE / instructions(code[counted.symbol], counted.counts)


def main():
    code = listings(CUBINS)
    print("| case | type | layout | kernel | instructions for an output | ceiling |\n" + "|---" * 6 + "|")
    for row in LARGE_ROWS:
        counted = count(row)
        issued = instructions(code[counted.symbol], counted.counts)
        print(f"| {row} | {counted.kernel} | {32 * issued / counted.outputs:.0f} | {ceiling(code, counted):.0%} |")


if __name__ == "__main__":
    main()
