"""What users stored with a release opens, and gives what it gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import assert_same_bytes

import fastresample as fr
import fastresample.compat.torch

FOLDERS = {version: Path(__file__).parent / "data" / f"format-{version}" for version in (1, 2)}
EXPECTED = {version: np.load(folder / "expected.npz") for version, folder in FOLDERS.items()}


def unpickled(version, name):
    return pickle.loads((FOLDERS[version] / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["preset", "preset-bgr", "config", "config-torch"])
def test_a_pickled_preprocessor_gives_the_same_batch(name):
    stored = unpickled(1, name)
    for preprocess in (stored, pickle.loads(pickle.dumps(stored))):
        assert_same_bytes(preprocess(EXPECTED[1]["image"]), EXPECTED[1][name])


@pytest.mark.parametrize("name", ["tiled", "patches", "timm", "torch", "torch-cubic", "torch-nearest", "preset-torch"])
def test_a_pickled_preprocessor_gives_the_same_model_inputs(name):
    stored = unpickled(2, name)
    expected = {key.partition(":")[2]: value for key, value in EXPECTED[2].items() if key.startswith(f"{name}:")}
    for preprocess in (stored, pickle.loads(pickle.dumps(stored))):
        inputs = preprocess.model_inputs([EXPECTED[2]["image"]])
        assert inputs.keys() == expected.keys()
        for key, value in inputs.items():
            assert_same_bytes(np.asarray(value), expected[key], key)


def test_pickled_quantized_values_are_whole():
    stored = unpickled(1, "quantized")
    assert (type(stored), stored.scale, stored.zero_point) == (fr.Quantized, 0.25, -3)
    assert_same_bytes(stored.values, np.array([[-128, 3, 127], [5, -7, 9]], np.int8))


@pytest.mark.filterwarnings("ignore:.*(deprecated|not writable)")
@pytest.mark.parametrize(
    ("version", "name", "count"), [(1, "exported.pt2", 6), (1, "traced.pt", 6), (2, "exported.pt2", 7)]
)
def test_a_saved_torch_program_gives_the_same_results(version, name, count):
    path = FOLDERS[version] / name
    program = torch.export.load(path).module() if name.endswith("2") else torch.jit.load(path)
    results = program(torch.from_numpy(EXPECTED[version]["x"]))
    assert len(results) == count
    for k, result in enumerate(results):
        assert_same_bytes(result.numpy(), EXPECTED[version][f"program-{k}"], k)
