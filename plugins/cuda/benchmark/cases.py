"""The calls that benchmark.py times on a GPU, and whose instructions and memory traffic the tests count without one."""

from typing import Any, NamedTuple


class Resizing(NamedTuple):
    """Shapes are NCHW, and `mode` is torch's."""

    shape: tuple[int, ...]
    size: tuple[int, int]
    mode: str
    antialias: bool = False

    def __str__(self) -> str:
        return f"{_name(self.shape)} to {_name(self.size)}, {self.mode}{', antialiased' * self.antialias}"

    @property
    def options(self) -> dict[str, Any]:
        # With antialias, torch's filters are those of our own convention.
        return {"size": self.size, "method": self.mode, "axes": "NCHW", "like": None if self.antialias else "torch"}


class Filtering(NamedTuple):
    """The filter is on the device, as in StyleGAN: 2-D if it has 4 taps, else separable."""

    shape: tuple[int, ...]
    taps: int
    up: int = 1
    down: int = 1

    def __str__(self) -> str:
        kind = f"up {self.up}" if self.up > 1 else f"down {self.down}" if self.down > 1 else "blur"
        return f"{_name(self.shape)} upfirdn2d {kind}, {_name(self.filter_shape)} taps"

    @property
    def filter_shape(self) -> tuple[int, ...]:
        return (4, 4) if self.taps == 4 else (self.taps,)

    @property
    def options(self) -> dict[str, Any]:
        pads = self.taps // 2 - 1 + (self.up > 1), self.taps // 2 - 1
        return {"up": self.up, "down": self.down, "padding": (pads, pads), "axes": "NCHW"}


def _name(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


RESIZINGS = [
    Resizing((32, 3, 512, 512), (1024, 1024), "nearest"),
    Resizing((32, 3, 512, 512), (1024, 1024), "bilinear"),
    Resizing((32, 3, 512, 512), (1024, 1024), "bicubic"),
    Resizing((32, 256, 64, 64), (128, 128), "nearest"),
    Resizing((32, 256, 64, 64), (128, 128), "bilinear"),
    Resizing((16, 3, 2160, 3840), (1080, 1920), "bilinear"),
    Resizing((16, 3, 2160, 3840), (1080, 1920), "bilinear", True),
    Resizing((16, 3, 2160, 3840), (1080, 1920), "area"),
    Resizing((32, 3, 1080, 1920), (224, 224), "bicubic", True),
]
FILTERINGS = [
    Filtering((16, 128, 128, 128), 4),
    Filtering((16, 128, 128, 128), 4, down=2),
    Filtering((16, 128, 128, 128), 4, up=2),
    Filtering((8, 64, 512, 512), 12, down=2),
    Filtering((8, 64, 256, 256), 12, up=2),
]
BACKWARD = [RESIZINGS[k] for k in (1, 2, 3, 4, 8)]
BYTES = [RESIZINGS[k] for k in (0, 1, 2, 6, 8)]
SMALL = [
    Resizing((1, 3, 224, 224), (448, 448), "bilinear"),
    Resizing((1, 256, 20, 20), (40, 40), "nearest"),
    Resizing((1, 3, 480, 640), (224, 224), "bicubic", True),
]


class Row(NamedTuple):
    case: Resizing | Filtering
    dtype: str
    layout: str
    is_backward: bool = False

    def __str__(self) -> str:
        return f"{self.case}{', backward' * self.is_backward} | {self.dtype} | {self.layout}"


LAYOUTS = ("NCHW", "NHWC")
LARGE_ROWS = [
    *[
        Row(case, dtype, layout, is_backward)
        for is_backward, cases in ((False, [*RESIZINGS, *FILTERINGS]), (True, BACKWARD))
        for case in cases
        for dtype in ("float32", "float16")
        for layout in LAYOUTS
    ],
    *[Row(case, "uint8", layout) for case in BYTES for layout in LAYOUTS],
]
SMALL_ROWS = [Row(case, "float32", layout) for case in SMALL for layout in LAYOUTS]
