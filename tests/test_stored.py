"""What users stored with format version 1 opens, and gives what it gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import assert_same_bytes

import fastresample as fr
import fastresample.compat.torch

FOLDER = Path(__file__).parent / "data" / "format-1"
EXPECTED = np.load(FOLDER / "expected.npz")


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["preset", "preset-bgr", "config", "config-torch"])
def test_a_pickled_preprocessor_gives_the_same_batch(name):
    assert_same_bytes(unpickled(name)(EXPECTED["image"]), EXPECTED[name])


def test_pickled_quantized_values_are_whole():
    stored = unpickled("quantized")
    assert (type(stored), stored.scale, stored.zero_point) == (fr.Quantized, 0.25, -3)
    assert_same_bytes(stored.values, np.array([[-128, 3, 127], [5, -7, 9]], np.int8))


@pytest.mark.filterwarnings("ignore:.*(deprecated|not writable)")
@pytest.mark.parametrize("name", ["exported.pt2", "traced.pt"])
def test_a_saved_torch_program_gives_the_same_results(name):
    program = torch.export.load(FOLDER / name).module() if name.endswith("2") else torch.jit.load(FOLDER / name)
    results = program(torch.from_numpy(EXPECTED["x"]))
    assert len(results) == 6
    for k, result in enumerate(results):
        assert_same_bytes(result.numpy(), EXPECTED[f"program-{k}"], k)
