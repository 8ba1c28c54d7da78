"""The benchmark's large calls under the emulator: the kernel that each gets, and what it moves and issues."""

import budget
import pytest
from cases import LARGE_ROWS, RESIZINGS, Filtering, Row
from counting import count
from device import needs_emulator

pytestmark = needs_emulator
SECTOR_BYTES = 32


def expected_kernels(row):
    if isinstance(row.case, Filtering):
        return {"fir"}
    if row.case.mode == "nearest" and not row.is_backward:
        return {"select"}
    if (row.case.size[0] > row.case.shape[2]) != row.is_backward:
        return {"walk"}
    # Fixed point may take the columns of a mild shrink first.
    return {"shrink", "walk"} if row.dtype == "uint8" else {"shrink"}


@pytest.fixture(scope="module", params=LARGE_ROWS, ids=str)
def hot_call(request):
    return request.param, count(request.param)


@pytest.fixture(scope="module")
def machine_code():
    if not budget.CUBINS.exists():
        pytest.skip("it needs the machine code that `make test` builds with nvcc")
    return budget.listings(budget.CUBINS)


def test_a_hot_call_gets_its_kernel_and_moves_little_more_than_its_arrays(hot_call):
    row, counted = hot_call
    assert counted.kernel in expected_kernels(row) and counted.kernel in counted.symbol
    assert 0.8 < counted.counts["sectors"] * SECTOR_BYTES / counted.nbytes < 1.3
    assert counted.counts["bank_conflicts"] <= 0.5 * counted.counts["shared_passes"]


def test_a_hot_kernels_instructions_allow_a_copys_speed(machine_code, hot_call):
    row, counted = hot_call
    assert budget.ceiling(machine_code, counted) >= (0.4 if row.dtype == "uint8" else 1)


def test_the_counters_see_bank_conflicts():
    """When the general kernel halves a row, a warp's taps lie in every second bank."""
    tiled = count(Row(RESIZINGS[6], "float32", "NCHW"), specialises=False)
    assert tiled.kernel == "tiled" and tiled.counts["bank_conflicts"] > 0.1 * tiled.counts["shared_passes"]


def test_the_counters_see_wasted_sectors():
    """A tile of a row or two reads mostly what its neighbours do."""
    counted = count(Row(RESIZINGS[6], "float32", "NCHW"), wave=2**30)
    assert counted.counts["sectors"] * SECTOR_BYTES > 1.5 * counted.nbytes
