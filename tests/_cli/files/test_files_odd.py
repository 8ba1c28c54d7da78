"""Files that other programs write in less usual ways."""

import struct
from pathlib import Path

import command
import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from command import HALVE, PHOTO, PROFILE, load
from PIL import GifImagePlugin, Image, ImageSequence, IptcImagePlugin

run = command.run

RED, LIME, BLACK, CLEAR = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 0, 255), (0, 0, 0, 0)
IN_PLACE = "-o . --overwrite " + HALVE
PRIMARIES = (0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1)
LINEAR = bytes(imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329, 1), primaries=PRIMARIES, gamma=1))


def write_gif(path, *patches):
    """Each patch is its indices, its palette and how it is shown."""
    parts = []
    for indices, palette, control in patches:
        image = Image.fromarray(np.uint8(indices))
        image.putpalette(bytes(palette).ljust(768, b"\0"))
        parts = parts or GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0]
        parts += GifImagePlugin.getdata(image, include_color_table=True, duration=50, **control)
    Path(path).write_bytes(b"".join(parts) + b";")


def shown(path):
    """The colours in each frame, by OpenCV's decoder."""
    frames = np.array(cv2.imreadanimation(path)[1].frames)
    if frames.shape[3] == 3:
        frames = np.insert(frames, 3, 255, axis=3)
    frames = frames[..., [2, 1, 0, 3]] * (frames[..., 3:] > 0)
    return [set(map(tuple, frame.reshape(-1, 4).tolist())) for frame in frames]


def test_colour_after_a_grey_frame_of_a_gif(run):
    flat = np.zeros((8, 8))
    write_gif("a.gif", (flat, np.arange(256).repeat(3).tolist(), {}), (flat, RED[:3], {}))
    run(f"resize a.gif {IN_PLACE}")
    assert shown("a.gif") == [{BLACK}, {RED}]


def test_a_gif_is_cleared_to_nothing(run):
    flat, half = np.zeros((8, 8)), np.arange(64).reshape(8, 8) // 32
    write_gif("a.gif", (flat, LIME[:3], {"disposal": 2}), (half, RED[:3], {"transparency": 1}))
    run(f"resize a.gif -o b.webp --quality 100 {HALVE}")
    assert shown("b.webp") == [{LIME}, {RED, CLEAR}]


def test_black_in_a_transparent_gif_stays_black(run):
    frames = np.full((3, 8, 8, 4), BLACK, np.uint8)
    frames[0], frames[::2, 2:6, 2:6] = CLEAR, RED
    first, *rest = map(Image.fromarray, frames)
    first.save("a.png", save_all=True, append_images=rest, duration=50)
    run(f"resize a.png -o b.gif {HALVE}")
    assert shown("b.gif") == [{CLEAR, RED}, {BLACK}, {BLACK, RED}]


def gdal_tag(code, text):
    return [(code, "s", 0, text, True)]


def test_copies_of_private_data_in_a_tiff_are_left_out(run):
    items = "".join(f'<Item name="{name}">48</Item>' for name in ("EXIF_GPSLatitude", "EXIF_SerialNumber", "UNITS"))
    tifffile.imwrite("a.tif", np.asarray(PHOTO), extratags=gdal_tag(42112, f"<GDALMetadata>{items}</GDALMetadata>"))
    tifffile.imwrite("b.tif", np.asarray(PHOTO), imagej=True, metadata={"Info": "Zoom = 3\nLens SerialNumber = 48"})
    run(f"resize a.tif b.tif -o out {HALVE}")
    with tifffile.TiffFile("out/a.tif") as gdal, tifffile.TiffFile("out/b.tif") as imagej:
        assert gdal.pages[0].tags[42112].value == '<GDALMetadata><Item name="UNITS">48</Item></GDALMetadata>'
        assert imagej.imagej_metadata["Info"] == "Zoom = 3"


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_classes_of_a_few_bits_keep_their_numbers(run, bits):
    classes = (np.arange(32).reshape(4, 8) % 2**bits).astype(np.uint8 if bits > 1 else bool)
    options = {"bitspersample": bits, "photometric": "minisblack", "extratags": gdal_tag(42113, "1")}
    tifffile.imwrite("a.tif", classes.repeat(2, 0).repeat(2, 1), **options)
    run("resize a.tif -o . --overwrite --scale 0.5 --method nearest")
    np.testing.assert_array_equal(tifffile.imread("a.tif"), classes, strict=True)
    run(f"resize a.tif -o b.png {HALVE}")


@pytest.mark.parametrize("imagej", [False, True])
def test_a_tiff_that_is_cut_short_is_not_replaced(run, imagej):
    tifffile.imwrite(
        "a.tif", np.ones((5, 40, 60), np.uint8), imagej=imagej, truncate=imagej, metadata={} if imagej else None
    )
    Path("a.tif").write_bytes(content := Path("a.tif").read_bytes()[:9000])
    assert "cut short" in run(f"resize a.tif {IN_PLACE}", status=1)
    assert Path("a.tif").read_bytes() == content


@pytest.mark.parametrize(("hidden", "nodata"), [((0, 255, 10, 0), 0), ((0, 255, 10, 0), 7), ((7, 7, 7, 255), 7)])
def test_alpha_and_a_missing_value_together(run, hidden, nodata):
    pixels = np.full((2, 6, 4), hidden, np.uint8)
    pixels[:, :3] = (200, 0, 0, 255)
    tifffile.imwrite("a.tif", pixels, extrasamples=["unassalpha"], extratags=gdal_tag(42113, str(nodata)))
    run(f"resize a.tif -o b.tif {HALVE}")
    assert tifffile.imread("b.tif").tolist() == [[[200, 0, 0, 255], [200, 0, 0, 128], [nodata] * 3 + [0]]]
    assert "--like would mix" in run("resize a.tif -o c.tif --scale 0.5 --like pillow", status=1)


def test_a_palette_beside_alpha(run):
    image = Image.new("PA", (4, 4), (0, 99))
    image.putpalette(RED[:3])
    image.save("a.tif")
    run("resize a.tif -o b.tif --scale 0.5 --method nearest")
    assert load("b.tif").getpixel((0, 0)) == (255, 0, 0, 99)


def test_pages_in_different_colour_spaces_keep_their_look(run):
    for profile in (LINEAR, PROFILE):
        tifffile.imwrite("a.tif", np.full((4, 4, 3), 128, np.uint8), iccprofile=profile, append=True)
    run(f"resize a.tif -o b.png {HALVE}")
    with Image.open("b.png") as result:
        assert "icc_profile" not in result.info
        assert [frame.getpixel((0, 0))[0] for frame in ImageSequence.Iterator(result)] == [188, 128]


def test_linear_light_is_refused_on_another_tone_curve(run):
    PHOTO.save("a.png", icc_profile=LINEAR)
    PHOTO.save("b.png", icc_profile=PROFILE)
    assert "tone curve" in run("resize a.png b.png -o out --scale 0.5 --linear-light", status=1)
    assert [path.name for path in Path("out").iterdir()] == ["b.png"]


def resources(blocks):
    padded = {code: struct.pack(">I", len(data)) + data + bytes(len(data) % 2) for code, data in blocks.items()}
    return b"".join(b"8BIM" + struct.pack(">HH", code, 0) + data for code, data in padded.items())


AUTHORS = b"\x1c\x02\x50\0\x03Zo\xeb\x1c\x02\x50\0\x03Bob"
CREDITS = {1028: AUTHORS, 1034: b"\x01", 1035: b"http://example.com/zoe"}


def test_photoshops_credits_are_kept_or_moved(run):
    segment = b"Photoshop 3.0\0" + resources(CREDITS)
    PHOTO.save("a.jpg", comment="Holiday", extra=b"\xff\xed" + struct.pack(">H", 2 + len(segment)) + segment)
    for source, target in (("a.jpg", "b.tif"), ("b.tif", "c.jpg"), ("a.jpg", "d.webp"), ("a.jpg", "e.gif")):
        run(f"resize {source} -o {target} {HALVE}")
    assert load("c.jpg").info["photoshop"][1035] == CREDITS[1035]
    assert "Zoë; Bob".encode() in load("d.webp").info["exif"]
    assert load("e.gif").info["comment"].decode() == "Holiday\nZoë; Bob"


def test_a_psd_keeps_its_credit(run):
    header, blocks = b"8BPS" + struct.pack(">H6xHIIHHI", 1, 3, 4, 4, 8, 3, 0), resources(CREDITS)
    Path("a.psd").write_bytes(header + struct.pack(">I", len(blocks)) + blocks + bytes(6 + 48))
    run(f"resize a.psd -o b.jpg {HALVE}")
    assert IptcImagePlugin.getiptcinfo(load("b.jpg"))[2, 80] == [b"Zo\xeb", b"Bob"]


@pytest.mark.parametrize("loop", [None, 0, 2])
def test_an_avif_plays_as_often_as_its_source(run, loop):
    PHOTO.save("a.gif", save_all=True, append_images=[PHOTO.rotate(180)], duration=50, loop=loop)
    run(f"resize a.gif -o b.avif {HALVE}")
    run(f"resize b.avif -o c.gif {HALVE}")
    assert load("c.gif").info.get("loop") == loop


def test_what_a_result_would_lack_keeps_an_animation_from_being_replaced(run):
    PHOTO.save("a.png", save_all=True, append_images=[PHOTO.rotate(180), PHOTO], default_image=True)
    assert "still picture" in run(f"resize a.png {IN_PLACE}", status=1)


def test_a_document_is_not_handed_to_an_external_program(run):
    """Pillow would run Ghostscript on it."""
    PHOTO.save("a.jpg", "EPS")
    assert "not an image" in run(f"resize a.jpg -o b.png {HALVE}", status=1)
