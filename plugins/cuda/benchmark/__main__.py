"""Times the plugin on a GPU, against torch's kernels and against a copy of as many bytes. Each row is judged."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from cases import LARGE_ROWS, SMALL_ROWS, Filtering, Resizing, Row
from fastresample_cuda import _backend
from torch.nn import functional

import fastresample as fr

Call = Callable[[], torch.Tensor]
Function = Callable[[torch.Tensor], torch.Tensor]

LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
LEAST_MEAN_SPEEDUP, LEAST_SHARE, MOST_PLUGIN_MICROSECONDS = 2, 0.7, 25
TRIALS, MILLISECONDS_FOR_A_TRIAL, NEW_SHAPES = 5, 10, 1000


def elapsed_ms(call: Call, repeats: int) -> float:
    """Calls are queued back to back, so the host's time counts only where it is the longer."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(repeats):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / repeats


def median_ms(call: Call) -> float:
    call()
    repeats = 1 + int(MILLISECONDS_FOR_A_TRIAL / elapsed_ms(call, 2))
    return statistics.median(elapsed_ms(call, repeats) for _ in range(TRIALS))


def resizers(case: Resizing, x: torch.Tensor) -> tuple[Function, Function]:
    theirs = partial(functional.interpolate, size=case.size, mode=case.mode, antialias=case.antialias)
    ours = partial(fr.resize, **case.options)
    if x.is_floating_point() or case.mode == "nearest":
        return ours, theirs
    # On a GPU, torch filters only floats.
    return ours, lambda x: theirs(x.float()).round_().clamp_(0, 255).to(x.dtype)


def filterers(case: Filtering, x: torch.Tensor) -> tuple[Function, Function]:
    taps = torch.hann_window(case.taps + 2, periodic=False, device="cuda")[1:-1]
    taps /= taps.sum()
    f = taps.outer(taps) if len(case.filter_shape) == 2 else taps
    convolve = functional.conv_transpose2d if case.up > 1 else functional.conv2d
    factor, pad, channels = max(case.up, case.down), case.taps // 2 - 1, x.shape[1]
    parts = [f] if f.ndim == 2 else [f[:, None], f[None]]
    weights = [part.to(x).repeat(channels, 1, 1, 1) for part in parts]

    def theirs(x: torch.Tensor) -> torch.Tensor:
        for weight in weights:
            stride, padding = zip(*[(factor, pad) if n > 1 else (1, 0) for n in weight.shape[2:]], strict=True)
            x = convolve(x, weight, stride=stride, padding=padding, groups=channels)
        return x

    return partial(fr.upfirdn2d, f=f, **case.options), theirs


def calls_for(row: Row) -> tuple[Call, Call, int]:
    """Ours and torch's, checked against each other, and the bytes that either must move."""
    x = torch.rand(row.case.shape, device="cuda") * (256 if row.dtype == "uint8" else 1)
    x = x.to(getattr(torch, row.dtype), memory_format=LAYOUTS[row.layout])
    functions = resizers(row.case, x) if isinstance(row.case, Resizing) else filterers(row.case, x)
    ours, theirs = (partial(function, x.requires_grad_(row.is_backward)) for function in functions)
    result = ours()
    if row.is_backward:
        gradient = torch.rand_like(result)
        ours, theirs = (partial(backward, call(), x, gradient) for call in (ours, theirs))
    # torch's cubic clips uint8 between its passes on the CPU, which we follow, and its half gradients round each term.
    difference = (ours().float() - theirs().float()).abs().mean() / theirs().float().abs().mean()
    assert difference < 0.01, f"{row} differs from torch by {difference:.2%}"
    return ours, theirs, x.nbytes + result.nbytes


def backward(result: torch.Tensor, x: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(result, x, gradient, retain_graph=True)[0]


def new_shapes() -> tuple[float, float, float]:
    """For a crop that is never the same twice: our time and torch's, and the plugin's part of ours."""
    rng, photo = random.Random(0), torch.rand((1, 3, 1080, 1920), device="cuda")
    case = Resizing((), (224, 224), "bilinear", True)
    crops = [photo[..., : rng.randint(200, 1080), : rng.randint(200, 1920)].contiguous() for _ in range(NEW_SHAPES)]
    prepare, requests = _backend.prepare, []
    _backend.prepare = lambda *request: requests.append(request) or prepare(*request)
    ours, theirs = resizers(case, photo)
    results = [*map(ours, crops)], [*map(theirs, crops)]
    _backend.prepare = prepare
    torch.cuda.synchronize()
    start = time.perf_counter()
    for plan, source, target in requests:
        prepare(plan, source, target)(source, target, None)
    in_plugin = (time.perf_counter() - start) / len(requests) * 1e3
    del results
    own, peer = (elapsed_ms(lambda f=f, rest=iter(crops): f(next(rest)), NEW_SHAPES) for f in (ours, theirs))  # noqa: B008
    return own, peer, in_plugin


def report(name: object, own: float, peer: float, copy: float | None = None) -> bool:
    """Prints a row, and says whether it meets its targets."""
    misses = ["slower than torch"] * (own > peer) + ["under 70%"] * (copy is not None and copy / own < LEAST_SHARE)
    share = "" if copy is None else f"{copy / own:.0%}"
    print(f"| {name} | {own:.3f} | {peer:.3f} | {peer / own:.2f} | {share} | {', '.join(misses) or 'met'} |")
    return not misses


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| case | type | layout | ms | torch ms | speed-up | share of a copy | targets |\n" + "|---" * 8 + "|")
    speedups, shares, met = [], [], []
    for row in [*LARGE_ROWS, *SMALL_ROWS]:
        ours, theirs, nbytes = calls_for(row)
        own, peer, copy = median_ms(ours), median_ms(theirs), None
        if row in LARGE_ROWS:
            # A copy reads each byte and writes it, so it needs half as many.
            copy = median_ms(torch.empty(nbytes // 2, dtype=torch.uint8, device="cuda").clone)
            shares.append(copy / own)
        speedups.append(peer / own)
        met.append(report(row, own, peer, copy))
    own, peer, in_plugin = new_shapes()
    speedups.append(peer / own)
    met.append(report("a new crop each time, to 224x224, bilinear, antialiased | float32 | NCHW", own, peer))
    speedup, share = map(statistics.geometric_mean, (speedups, shares))
    print(f"\n{sum(met)} of {len(met)} rows meet their targets.")
    print(f"Geometric means: {speedup:.2f}x torch (the target is {LEAST_MEAN_SPEEDUP}x), and {share:.0%} of a copy.")
    print(f"A new shape takes the plugin {in_plugin * 1e3:.0f} µs (the target is under {MOST_PLUGIN_MICROSECONDS}).")


if __name__ == "__main__":
    main()
