"""No result moves by accident. docs/contributing.md says how to renew the digests when one is meant to."""

from pathlib import Path

from platforms.digests import digests


def test_seeded_calls_give_the_stored_bytes():
    stored = (Path(__file__).parents[1] / "data" / "digests.txt").read_text().split()
    assert [call for (digest, call), expected in zip(digests(), stored, strict=True) if digest != expected] == []
