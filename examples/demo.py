"""Resizes a photo, times that beside Pillow and OpenCV, and draws the methods, warps and label maps in demo.png."""

import timeit
from functools import partial

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import fastresample as fr

METHODS = ["nearest", "box", "area", "linear", "hamming", "cubic", "lanczos3", "mks2021"]
CELL = 256


def milliseconds(call):
    return 1000 * min(timeit.repeat(call, number=1, repeat=30))


def print_times(photo):
    fr.set_num_threads(1)
    cv2.setNumThreads(1)
    image = Image.fromarray(photo)
    print(f"A {image.width}x{image.height} photo, on one thread")
    for side, method, like, theirs in [
        (224, "linear", None, partial(image.resize, resample=Image.BILINEAR)),
        (224, "lanczos3", None, partial(image.resize, resample=Image.LANCZOS)),
        (640, "linear", "opencv", partial(cv2.resize, photo, interpolation=cv2.INTER_LINEAR)),
        (640, "area", "opencv", partial(cv2.resize, photo, interpolation=cv2.INTER_AREA)),
        (2000, "cubic", "opencv", partial(cv2.resize, photo, interpolation=cv2.INTER_CUBIC)),
    ]:
        ours = milliseconds(partial(fr.resize, photo, (side, side), method, like=like))
        other = milliseconds(partial(theirs, (side, side)))
        name = "OpenCV" if like else "Pillow"
        print(
            f"  to {side:4} by {method:9} fastresample {ours:6.2f} ms   {name} {other:6.2f} ms   {other / ours:5.1f}x"
        )


def titled(cells):
    picture = Image.fromarray(np.hstack(list(cells.values())))
    for k, title in enumerate(cells):
        ImageDraw.Draw(picture).text((k * CELL + 6, 4), title, font_size=20, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


def methods(photo):
    """The top row is shrunk, and shown at twice its size. The bottom row enlarges an eye."""
    eye = ((84, 116), (186, 218))
    columns = {}
    for method in METHODS:
        shrunk = fr.resize(fr.resize(photo, (CELL // 2, CELL // 2), method), scale=2, method="nearest")
        columns[method] = np.vstack([shrunk, fr.resize(photo, (CELL, CELL), method, box=eye)])
    return columns


def warps(photo):
    size, turn = (CELL, CELL), [[2.6, 1.5, -267], [-1.5, 2.6, 115]]
    rows, columns = np.indices(size)
    ripple = 2 * np.stack([rows + 5 * np.sin(columns / 12), columns + 5 * np.sin(rows / 12)], -1)
    return {
        "warp": fr.warp(photo, turn, size, "cubic"),
        "warp, reflected": fr.warp(photo, turn, size, "cubic", border="reflect"),
        "perspective": fr.warp(photo, [[4, 0, 0], [2, 3, -380], [0.004, 0, 1]], size),
        "remap": fr.remap(photo, ripple),
    }


def label_maps(photo):
    """Each pixel of a small copy gets the nearest of four colours, and that map is enlarged."""
    palette = np.array([[25, 20, 20], [220, 110, 60], [120, 105, 95], [210, 200, 195]], np.uint8)
    scores = -np.square(fr.resize(photo, (32, 32), dtype="float32")[:, :, None] - palette).sum(-1)
    ids, size = scores.argmax(-1), (CELL, CELL)
    return {
        "labels, nearest": palette[fr.resize(ids, size, "nearest-exact")],
        "resize_labels": palette[fr.resize_labels(ids, size)],
        "resize_argmax": palette[fr.resize_argmax(scores, size)],
        "the photo": fr.resize(photo, size),
    }


if __name__ == "__main__":
    fr.show_config()
    # scikit-image ships both: NASA's portrait of Eileen Collins (public domain), and a retina (CC0).
    print_times(skimage.data.retina())
    portrait = skimage.data.astronaut()
    picture = np.vstack([titled(methods(portrait)), titled(warps(portrait) | label_maps(portrait))])
    Image.fromarray(picture).save("demo.png")
    print("demo.png shows the methods, warps and label maps")
