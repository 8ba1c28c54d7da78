"""Inputs and comparisons for tests against transformers' own processors."""

from collections.abc import Mapping

import numpy as np
import torch


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def assert_identical(got, expected, case=""):
    """Containers, keys and element types are the same, and values are within 1e-5."""
    assert type(got) is type(expected), case
    if isinstance(expected, Mapping):
        assert list(got) == list(expected), case
        for key in expected:
            assert_identical(got[key], expected[key], f"{key} {case}")
    elif isinstance(expected, (list, tuple)):
        assert len(got) == len(expected), case
        for pair in zip(got, expected, strict=True):
            assert_identical(*pair, case)
    elif isinstance(expected, (np.ndarray, torch.Tensor)):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case
        if expected.dtype == object:
            assert_identical(list(got), list(expected), case)
        else:
            assert np.allclose(np.asarray(got), np.asarray(expected), rtol=1e-6, atol=1e-5), case
    else:
        assert got == expected, case
