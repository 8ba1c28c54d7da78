"""Random inputs and calls, and ways to compare results."""

import os

import numpy as np

try:
    import ml_dtypes
except ImportError:
    # A GPU's machine may lack it. The plugin's tests have bfloat16 tensors there.
    ml_dtypes = None

# Raise this for a longer search.
ROUNDS = int(os.environ.get("FASTRESAMPLE_TEST_ROUNDS", "1"))

FILTERS = ["linear", "cubic", "lanczos3", "lanczos4", "box", "hamming", "mks2013", "mks2021"]
AVERAGING = ["area", *FILTERS]
METHODS = ["nearest", "nearest-exact", *AVERAGING]
INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
FLOATS = ["float16", *(["bfloat16"] if ml_dtypes else []), "float32", "float64"]
TYPES = INTEGERS + FLOATS

# Whole, half-whole and near-1 ratios, lone samples, and lengths at which float32 positions are coarse.
AWKWARD = [
    ((1, 1), (3, 5)),
    ((5, 7), (1, 1)),
    ((1, 9), (4, 9)),
    ((9, 1), (9, 4)),
    ((2, 2), (7, 41)),
    ((6, 7), (6, 7)),
    ((12, 18), (6, 9)),
    ((12, 18), (8, 12)),
    ((15, 21), (5, 7)),
    ((12, 20), (4, 10)),
    ((8, 14), (8, 7)),
    ((14, 14), (13, 13)),
    ((7, 5), (96, 48)),
    ((300, 6), (2, 5)),
    ((3, 4000), (2, 2999)),
    ((4, 3001), (5, 4000)),
    ((4000, 4), (37, 5)),
]


def noise(rng, shape, dtype):
    """Integers over their type's whole range; floats from -1 to 1."""
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.uniform(-1, 1, shape).astype(dtype)


def geometries(seed, count=20):
    """The awkward (shape, size) pairs and `count` random ones, each with a generator for further choices."""
    rng = np.random.default_rng(seed)
    lengths = np.exp(rng.uniform(0, np.log(150), (count, 2, 2))).astype(int).tolist()
    for shape, size in [*AWKWARD, *lengths]:
        yield rng, tuple(shape), tuple(size)


def random_length(rng, longest):
    """From 1 to `longest`, with short lengths, and so big ratios, as likely as long ones."""
    return int(rng.integers(1, longest + 1) if rng.random() < 0.6 else longest ** rng.random())


def random_geometry(rng, method, longest, channels=None):
    """A shape with its channels last, and keywords that resize one to three of its other axes."""
    count = int(rng.choice([1, 2, 2, 2, 3]))
    longest = {1: 4 * longest, 2: longest, 3: longest // 2}[count]
    batch = (2,) if rng.random() < 0.2 else ()
    lengths, size = ([random_length(rng, longest) for _ in range(count)] for _ in range(2))
    shape = (*batch, *lengths, channels or int(rng.choice([1, 1, 2, 3, 4, 7])))
    options = {"size": tuple(size), "method": method, "axes": tuple(range(len(batch), len(batch) + count))}
    choice = rng.random()
    if choice < 0.25:
        # Eighths are exact in binary, so a tie is a tie in floating point too.
        edges = (np.sort(rng.choice(8 * n + 1, 2, replace=False)) / 8 for n in lengths)
        options["box"] = tuple(tuple(pair.tolist()) for pair in edges)
    elif choice < 0.45 and method in FILTERS:
        options["align_corners"] = True
    if rng.random() < 0.25:
        options["antialias"] = False
    return shape, options


def random_call(rng, method, longest=40):
    """An array and keywords that draw on every option of our convention but `window`."""
    shape, options = random_geometry(rng, method, longest)
    dtype = str(rng.choice([*TYPES, "uint8", "uint8", "uint8", "uint16", "float32"]))
    x = noise(rng, shape, dtype)
    stage = rng.choice(["alpha", "light", "both", "nodata", "dtype", "none", "none", "none"])
    if stage in ("alpha", "both"):
        options["alpha"] = "straight"
    if stage in ("light", "both"):
        options["linear_light"] = True
    if stage == "nodata":
        options["nodata"] = 7 if dtype in INTEGERS else np.nan
        x[rng.random(shape) < 0.2] = options["nodata"]
    if stage == "dtype":
        options["dtype"] = str(rng.choice(TYPES))
    return x, options


def assert_same_bytes(actual, expected, context=""):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), context
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected, err_msg=str(context))
        raise AssertionError(f"equal values in different bytes: {context}")


def one_nan(x):
    """A NaN's sign and payload are not promised."""
    return x if x.dtype.kind in "iub" else np.where(np.isnan(x), np.array(np.nan, x.dtype), x)


def relaid(rng, x):
    """The same values with the axes in any order in memory, some reversed or with gaps, perhaps unaligned."""
    order = rng.permutation(x.ndim)
    steps = rng.choice([1, 1, -1, 2, -3], x.ndim)
    outer = [n * abs(step) + int(rng.integers(2)) for n, step in zip(x.shape, steps, strict=True)]
    offset = int(rng.random() < 0.2)
    memory = np.zeros(int(np.prod(outer)) * x.itemsize + offset, np.uint8)[offset:].view(x.dtype)
    memory = memory.reshape([outer[axis] for axis in order]).transpose(np.argsort(order))
    view = memory[tuple(slice(None, None, step) for step in steps)][tuple(slice(n) for n in x.shape)]
    view[...] = x
    return view


def assert_accurate(result, exact, x, context=""):
    """The first promise, for a `result` made from `x`."""
    assert result.shape == exact.shape, context
    dtype, largest = result.dtype.name, max(float(x.max()), -float(x.min()))
    if dtype in INTEGERS:
        exact = np.clip(exact, np.iinfo(dtype).min, np.iinfo(dtype).max)
        allowed = 0.6 if result.itemsize <= 2 else 0.5 + 1e-12 * largest
    else:
        allowed = (1e-12 if dtype == "float64" else 2e-6) * largest
        if result.itemsize == 2:
            half_type = ml_dtypes.finfo(result.dtype.type)
            allowed = allowed + np.maximum(np.abs(exact), float(half_type.tiny)) * float(half_type.eps) / 2
    excess = np.abs(result.astype(float) - exact) - allowed
    assert (excess <= 0).all(), f"{x.dtype} to {dtype} passes its bound by {excess.max():.3g}: {context}"


def assert_within(result, expected, tolerance, case):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype), case
    error = np.abs(result.astype(np.float64) - expected.astype(np.float64))
    assert error.max() <= tolerance, f"{case}: {np.count_nonzero(error > tolerance)} off, by up to {error.max()}"


def random_image(rng, dtype, longest):
    """Planes or pixels, wide enough for whole vectors, and the keywords for their new size."""
    lengths, size = ([random_length(rng, longest // 4), random_length(rng, longest)] for _ in range(2))
    if rng.random() < 0.3 and max(lengths) < 150:
        factor = int(rng.choice([2, 2, 3, 4]))
        lengths, size = (lengths, [n * factor for n in lengths])[:: rng.choice([1, -1])]
    if rng.random() < 0.3:
        return noise(rng, (int(rng.integers(1, 6)), *lengths), dtype), {"size": tuple(size), "axes": (1, 2)}
    channels = int(rng.choice([1, 1, 2, 3, 3, 3, 4, 4, 5, 16, 70]))
    if channels > 5:
        lengths[1], size[1] = lengths[1] // 8 + 1, size[1] // 8 + 1
    return noise(rng, (*lengths, channels), dtype), {"size": tuple(size), "axes": (0, 1)}


def random_like_call(rng, longest=300):
    """An image and keywords for another library's convention."""
    like, methods, types = [
        ("pillow", "nearest linear cubic lanczos3 box", "uint8 uint8 uint16 int32 float32"),
        ("opencv", "nearest linear linear-exact cubic lanczos4 area", "uint8 uint8 int16 float32"),
        ("torch", "nearest linear cubic", "uint8 float16 float32"),
        ("megengine", "linear cubic lanczos4 area", "uint8 float32"),
        ("executorch", "linear", "uint8 int16 bfloat16 float32"),
    ][rng.integers(5)]
    x, options = random_image(rng, str(rng.choice([name for name in types.split() if name in TYPES])), longest)
    return x, options | {"method": str(rng.choice(methods.split())), "like": like}


def random_filtering(rng, dtype, longest=200):
    """An image and keywords for upfirdn2d. No result passes 1."""
    x, options = random_image(rng, dtype, longest)
    taps = rng.integers(1, 14, 2).tolist() if rng.random() < 0.6 else (4, 4)
    pair = tuple(rng.uniform(-1, 1, n) / n for n in taps)
    f = [pair, np.outer(*pair), rng.uniform(-1, 1, taps) / np.prod(taps)][rng.integers(3)]
    up, down = (tuple(rng.choice([1, 1, 2, 2, 3, 4], 2).tolist()) for _ in range(2))
    befores = rng.integers(-2, 12, 2).tolist()
    padding = tuple((b, n + max(-b, 0) + int(rng.integers(-1, 4))) for b, n in zip(befores, taps, strict=True))
    return x, {"f": f, "up": up, "down": down, "padding": padding, "axes": options["axes"]}
