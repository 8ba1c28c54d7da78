"""``fastresample resize``."""

import os
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from tqdm import tqdm

from .._api.config import get_num_threads
from . import targets
from .converting import convert
from .printing import escaped, reason


def run(arguments: Namespace) -> int:
    pairs, failures, input_notes = targets.pair(arguments.inputs, arguments.output, arguments.format)
    for path, note in input_notes.items():
        _report(f"{path}: note: {note}")
    skipped = [source for source, target in pairs.items() if arguments.skip_existing and os.path.lexists(target)]
    for source in skipped:
        del pairs[source]
    for source, message in failures.items():
        _report(f"{source}: error: {message}")
    failed, written, unchanged = len(failures), 0, 0
    jobs = max(1, min(arguments.jobs or get_num_threads(), len(pairs)))
    # Codecs and kernels release the GIL, so threads are enough.
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(convert, *pair, arguments, 1 if jobs > 1 else None): pair[0] for pair in pairs.items()}
        for future in tqdm(as_completed(futures), total=len(futures), unit="file", disable=arguments.quiet or None):
            try:
                notes = future.result()
            except Exception as error:
                # A failure in one file must not stop the others.
                _report(f"{futures[future]}: error: {_reason(error, futures[future])}")
                failed += 1
            else:
                written += notes is not None
                unchanged += notes is None
                for note in notes or ():
                    _report(f"{futures[future]}: note: {note}")
    finally:
        pool.shutdown(cancel_futures=True)
    if not arguments.quiet:
        counts = {"unchanged": unchanged, "skipped": len(skipped), "failed": failed}
        others = [f", {count} {what}" for what, count in counts.items() if count]
        _report(f"{written} written" + (f" to {arguments.output}" if written else "") + "".join(others))
    return 1 if failed else 0


def _report(line: str) -> None:
    tqdm.write(escaped(line, sys.stderr), file=sys.stderr)


def _reason(error: Exception, source: Path) -> str:
    other = getattr(error, "filename2", None) or getattr(error, "filename", None)
    return reason(error) + (f": {other}" if other and Path(other) != source else "")
