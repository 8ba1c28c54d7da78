"""Shared by the tests of `patch`."""

import pytest

from fastresample.compat._patch import opencv, pillow


@pytest.fixture
def any_size(monkeypatch):
    """The patches also serve the small jobs that they would leave to the original."""
    monkeypatch.setattr(opencv, "_MINIMUM_AND_WEIGHT", dict.fromkeys(opencv._MINIMUM_AND_WEIGHT, (0, 0)))
    monkeypatch.setattr(opencv, "_MIN_WARP_PIXELS", dict.fromkeys(opencv._MIN_WARP_PIXELS, 0))
    monkeypatch.setattr(pillow, "_MIN_PIXELS", 0)
    monkeypatch.setattr(pillow, "_MIN_NEAREST_PIXELS", 0)
