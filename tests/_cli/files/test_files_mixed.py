"""One run on a folder with a file of every kind. Each result is read by a library that did not write it."""

from pathlib import Path

import command
import cv2
import imagecodecs
import numpy as np
import tifffile
from command import DEEP, HALVE, NOISE, PHOTO, add_chunks, chunk, files, halved, load
from PIL import Image
from PIL.ExifTags import IFD, Base

run = command.run
DEEP_COLOUR = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])


def fill_folder():
    Path("in/maps").mkdir(parents=True)
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Artist: "Someone", IFD.GPSInfo: {1: "N"}})
    PHOTO.save("in/phone.jpg", exif=exif, quality=100, subsampling=0)
    tifffile.imwrite("in/rotated.tif", NOISE[..., 0], extratags=[(274, "H", 1, 6)])
    tifffile.imwrite("in/floats.tif", DEEP / np.float32(7), byteorder=">", compression="zlib")
    tifffile.imwrite("in/stack.tif", NOISE.transpose(2, 0, 1).view(np.int8), photometric="minisblack")
    tifffile.imwrite("in/maps/infrared.tif", NOISE, photometric="rgb", extrasamples=[0])
    tifffile.imwrite(
        "in/maps/heights.tif", np.array([[100, -9999], [100, 100]], "i2"), extratags=[(42113, "s", 0, "-9999")]
    )
    for name in ("deep.png", "deep.ppm"):
        cv2.imwrite(f"in/{name}", DEEP_COLOUR)
    add_chunks("in/deep.png", chunk(b"cICP", b"\x09\x10\0\1"), chunk(b"tEXt", b"Copyright\0Someone"))
    Path("in/ten.avif").write_bytes(imagecodecs.avif_encode(DEEP_COLOUR >> 6, 100, bitspersample=10))
    Image.fromarray(NOISE[..., :3]).save("in/bare.j2k")
    for suffix in ("gif", "webp"):
        rest = [PHOTO.rotate(90 * k) for k in (1, 2)]
        PHOTO.save(f"in/moving.{suffix}", save_all=True, append_images=rest, duration=[30, 50, 70], lossless=True)


def test_a_folder_of_every_kind(run):
    fill_folder()
    assert run(f"resize in -o out {HALVE}") == "12 written to out\n"
    assert files("out") == files("in")

    def assert_halved(result, source, allowed=0.6):
        assert np.abs(result - halved(source)).max() <= allowed

    def by_opencv(name):
        return cv2.imread(f"out/{name}", cv2.IMREAD_UNCHANGED)

    assert_halved(by_opencv("phone.jpg"), cv2.imread("in/phone.jpg"), 12)
    assert dict(load("out/phone.jpg").getexif()) == {Base.Artist: "Someone"}
    assert_halved(by_opencv("rotated.tif"), np.rot90(NOISE[..., 0], -1))
    assert_halved(by_opencv("floats.tif"), DEEP / 7, 0.002)
    assert_halved(np.dstack(cv2.imreadmulti("out/stack.tif", flags=cv2.IMREAD_UNCHANGED)[1]), NOISE.view(np.int8))
    assert_halved(imagecodecs.tiff_decode(Path("out/maps/infrared.tif").read_bytes()), NOISE)
    assert by_opencv("maps/heights.tif").tolist() == [[100]]
    assert_halved(by_opencv("deep.png"), DEEP_COLOUR)
    assert b"cICP\x09\x10" in Path("out/deep.png").read_bytes() and load("out/deep.png").text == {
        "Copyright": "Someone"
    }
    assert_halved(by_opencv("deep.ppm"), DEEP_COLOUR)
    assert_halved(by_opencv("ten.avif")[..., ::-1], DEEP_COLOUR >> 6)
    assert_halved(np.asarray(load("out/bare.j2k")), NOISE[..., :3])
    for suffix in ("gif", "webp"):
        _, animation = cv2.imreadanimation(f"out/moving.{suffix}")
        assert (len(animation.frames), sum(animation.durations)) == (3, 150)
        # A GIF has been reduced to 256 colours twice.
        error = np.abs(animation.frames[0][..., 2::-1] - halved(np.asarray(PHOTO)))
        assert error.max() <= 0.6 if suffix == "webp" else error.mean() < 8
