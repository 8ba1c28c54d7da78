from functools import partial

import numpy as np
import pytest
from fastresample_cuda import _backend
from samples import ROUNDS

# A small array would always get the same kernel and tile, so the planner is also told other things about the GPU.
GENERAL = {"wave": 1, "specialises": False}
HARDWARE = {
    "as it is": {},
    "long strips": {"wave": 1},
    "large tiles": GENERAL | {"global_tap_time": 1e9},
    "small tiles": GENERAL | {"global_tap_time": 1e9, "shared_bytes": 4096},
    "no shared memory": GENERAL | {"shared_bytes": 0},
}


@pytest.fixture(params=HARDWARE)
def hardware(request, monkeypatch):
    monkeypatch.setattr(_backend, "prepare", partial(_backend.prepare, **HARDWARE[request.param]))


@pytest.fixture(params=range(ROUNDS))
def rng(request):
    return np.random.default_rng(list(request.node.name.encode()))
