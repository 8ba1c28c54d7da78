"""The command, on files as people make them."""

import os
import subprocess
import sys
from pathlib import Path

import command
import cv2
import numpy as np
import pytest
import tifffile
from command import DEEP, NOISE, PHOTO, PROFILE, files, load
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

import fastresample as fr

run = command.run


def as_saved(image, name):
    """`image` after the loss that the format of `name` causes at the default quality."""
    path = "expected" + Path(name).suffix
    lossy = Path(name).suffix.lower() in (".jpg", ".jpeg", ".webp")
    image.save(path, **({"quality": 95, "subsampling": 0} if lossy else {"compression": "raw"}))
    return load(path)


@pytest.mark.parametrize(
    ("options", "size", "box"),
    [
        ("--size 20x30", (20, 30), None),
        ("--size 30x", (30, 20), None),
        ("--size x10", (15, 10), None),
        ("--scale 25%", (15, 10), None),
        ("--scale 1.5", (90, 60), None),
        ("--size 30 --fit", (30, 20), None),
        ("--size 21x20 --cover", (30, 20), (4, 0, 25, 20)),
    ],
)
def test_sizes_are_width_first_and_like_pillow_is_exact(run, options, size, box):
    PHOTO.save("a.png")
    run(f"resize a.png -o b.png {options} --method lanczos --like pillow")
    np.testing.assert_array_equal(load("b.png"), PHOTO.resize(size, Image.LANCZOS).crop(box))


@pytest.mark.parametrize(
    ("name", "mode", "options", "kept_mode"),
    [
        ("progressive.jpg", "RGB", {"progressive": True}, "RGB"),
        ("print.jpeg", "CMYK", {}, "CMYK"),
        ("IMG 0001.JPG", "L", {}, "L"),
        ("été 写真.png", "RGB", {}, "RGB"),
        ("palette.png", "P", {}, "RGB"),
        ("grey.PNG", "L", {}, "L"),
        ("scan.png", "1", {}, "L"),
        ("web.webp", "RGB", {}, "RGB"),
        ("packed.tif", "RGB", {"compression": "tiff_lzw"}, "RGB"),
        ("fax.tiff", "1", {"compression": "group4"}, "L"),
        ("ink.tiff", "CMYK", {}, "CMYK"),
        ("heights.tiff", "F", {}, "F"),
    ],
)
def test_ordinary_files_keep_their_format_picture_and_profile(run, name, mode, options, kept_mode):
    PHOTO.convert(mode).save(name, icc_profile=PROFILE, **options)
    assert "note" not in run("resize -o out --scale 0.5 --like pillow", name)
    source, result = load(name), load(Path("out", name))
    assert (result.format, result.mode, result.info["icc_profile"]) == (source.format, kept_mode, PROFILE)
    assert ("progressive" in result.info) == ("progressive" in options)
    expected = source.convert(kept_mode).resize((30, 20), Image.BILINEAR)
    np.testing.assert_array_equal(result, as_saved(expected, name))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tiff"])
def test_a_rotated_photo_comes_out_upright_with_its_other_tags(run, name):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "Camera"})
    PHOTO.save(name, exif=exif, **({} if name == "a.tiff" else {"quality": 95, "subsampling": 0}))
    run(f"resize {name} -o out --size 20x --like pillow")
    stored = PHOTO if name == "a.tiff" else as_saved(PHOTO, name)
    expected = as_saved(stored.rotate(-90, expand=True).resize((20, 30), Image.BILINEAR), name)
    with Image.open(f"out/{name}") as result:
        assert result.getexif().get(ExifTags.Base.Orientation, 1) == 1
        assert result.getexif()[ExifTags.Base.Make] == "Camera"
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(("name", "order"), [("a.png", "<"), ("a.tif", "<"), ("a.tif", ">"), ("a.pgm", "<")])
def test_16_bit_grey_stays_16_bit(run, name, order):
    Image.fromarray(DEEP.astype(f"{order}u2")).save(name)
    assert "note" not in run(f"resize {name} -o out --scale 0.5 --method area")
    assert np.abs(np.asarray(load(f"out/{name}")) - DEEP.reshape(20, 2, 30, 2).mean(axis=(1, 3))).max() <= 0.6


@pytest.mark.parametrize("kind", ["channel", "palette", "key"])
def test_hidden_colours_do_not_bleed(run, kind):
    stripes = np.zeros((8, 8, 4), np.uint8)
    stripes[:, ::2], stripes[:, 1::2] = (255, 0, 0, 255), (0, 255, 0, 0)
    image = Image.fromarray(stripes)
    if kind == "key":
        image.convert("RGB").save("a.png", transparency=(0, 255, 0))
    else:
        (image if kind == "channel" else image.quantize()).save("a.png")
    run("resize a.png -o b.png --scale 0.5 --method area")
    assert load("b.png").getpixel((1, 1)) == (255, 0, 0, 128)


def test_nearest_keeps_the_palette_of_a_label_map(run):
    labels = PHOTO.quantize(5)
    labels.save("a.png")
    run("resize a.png -o b.png --scale 2 --method nearest")
    assert load("b.png").getpalette() == load("a.png").getpalette()
    np.testing.assert_array_equal(load("b.png"), np.asarray(labels).repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize("suffix", ["png", "gif", "tif", "tga", "ico", "jpg"])
@pytest.mark.parametrize(("mode", "key"), [("L", 0), ("RGB", (0, 0, 0)), ("P", 0), ("P", b"\x00\x80")], ids=str)
def test_nearest_keeps_a_transparent_colour_or_says_that_it_cannot(run, mode, key, suffix):
    Image.new("RGB", (8, 8)).convert(mode).save("a.png", transparency=key)
    printed = run(f"resize a.png -o b.{suffix} --scale 2 --method nearest")
    assert ("put on white" in printed) == (suffix == "jpg")
    assert load(f"b.{suffix}").convert("RGBA").getpixel((0, 0)) == ((255,) * 4 if suffix == "jpg" else (0,) * 4)


def test_a_transparent_16_bit_level_stays_transparent(run):
    Image.fromarray(np.full((8, 8), 257 * 7, np.uint16)).save("a.png", transparency=7)
    run("resize a.png -o b.png --scale 2 --method nearest")
    assert load("b.png").info["transparency"] == 7
    Image.fromarray(np.array([[7, 60000]], np.uint16)).save("a.png", transparency=7)
    run("resize a.png -o c.png --size 1")
    assert cv2.imread("c.png", cv2.IMREAD_UNCHANGED).tolist() == [[[60000, 60000, 60000, 32768]]]


def test_linear_light_keeps_a_checkerboard_bright(run):
    Image.fromarray((np.indices((8, 8)).sum(axis=0) % 2 * 255).astype(np.uint8)).save("a.png")
    run("resize a.png -o b.png --scale 0.5 --method area --linear-light")
    assert load("b.png").getextrema() == (188, 188)


def test_png_gamma_is_kept(run):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55555).to_bytes(4, "big"))
    PHOTO.save("a.png", pnginfo=chunks)
    run("resize a.png -o b.png --scale 0.5")
    assert load("b.png").info["gamma"] == 0.55555


def test_a_camera_photo_keeps_its_settings_and_converts_to_tiff(run):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Camera"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ISOSpeedRatings] = 400
    PHOTO.save("a.jpg", exif=exif)
    run("resize a.jpg -o b.jpg --scale 0.5")
    details = load("b.jpg").getexif().get_ifd(ExifTags.IFD.Exif)
    assert (details[ExifTags.Base.ISOSpeedRatings], details[ExifTags.Base.ExifImageWidth]) == (400, 30)
    assert "note" not in run("resize a.jpg -o b.tif --scale 0.5")
    with tifffile.TiffFile("b.tif") as tiff:
        tags = tiff.pages[0].tags
        assert (tags["Make"].value, tags["ExifTag"].value["ISOSpeedRatings"]) == ("Camera", 400)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_scan_whose_zero_is_white_does_not_become_a_negative(run, dtype):
    tifffile.imwrite("a.tif", DEEP.astype(dtype), photometric="miniswhite")
    run("resize a.tif -o b.png --scale 1")
    np.testing.assert_array_equal(load("b.png"), ~DEEP.astype(dtype))


def test_an_icon_has_the_size_that_was_asked_for(run):
    PHOTO.save("a.png")
    run("resize a.png -o b.ico --size 50x")
    assert load("b.ico").size == (50, 33)
    assert "up to 256" in run("resize a.png -o c.ico --size 257", status=1)


def test_a_200_megapixel_photo_is_opened_and_a_gigapixel_one_is_refused(run):
    # Only the headers are there, so a file that passes the limit fails for want of pixels.
    Path("a.pgm").write_bytes(b"P5 16320 12240 255 ")
    Path("b.pgm").write_bytes(b"P5 40000 25000 255 ")
    assert "limit" not in run("info a.pgm", status=1)
    assert "limit of 500000000 pixels" in run("info b.pgm", status=1)


def test_each_loss_is_told(run):
    PHOTO.save("frames.gif", save_all=True, append_images=[PHOTO.rotate(180)])
    assert "first of its 2 frames" in run("resize frames.gif -o still.jpg --scale 0.5")
    Image.new("RGBA", (8, 8)).save("clear.png", icc_profile=PROFILE)
    assert "put on white" in run("resize clear.png -o clear.jpg --scale 0.5")
    assert load("clear.jpg").getpixel((0, 0)) == (255, 255, 255)
    assert "no colour profile" in run("resize clear.png -o clear.tga --scale 0.5")
    Image.fromarray(np.full((8, 8), 257 * 100, np.uint16)).save("deep.png")
    assert "scaled down" in run("resize deep.png -o deep.jpg --scale 0.5")
    assert load("deep.jpg").getpixel((0, 0)) == 100
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save("ink.tif")
    assert "converted to RGB" in run("resize ink.tif -o ink.png --scale 0.5")
    assert load("ink.png").getpixel((0, 0)) == (0, 255, 255)


def test_folders_keep_their_shape_and_results_are_not_taken_as_inputs(run):
    Path("in/trip").mkdir(parents=True)
    for name in ("in/a.JPG", "in/trip/a.png"):
        PHOTO.save(name)
    for name in ("in/notes.txt", "in/._a.JPG", "in/ticket.pdf"):
        Path(name).write_text("no picture")
    for _ in range(2):
        assert "2 written" in run("resize in -o in/small --scale 0.5 --format webp --overwrite -j 2")
        assert files("in/small") == ["a.webp", "trip/a.webp"]


def test_bad_files_are_named_and_the_others_are_finished(run):
    for name in ("a.png", "cut.png", "cut.jpg", "z.png"):
        PHOTO.save(name)
    for name in ("cut.png", "cut.jpg"):
        os.truncate(name, os.path.getsize(name) * 3 // 4)
    Path("empty.jpg").touch()
    Path("none").mkdir()
    printed = run("resize a.png cut.png cut.jpg empty.jpg gone.png none z.png -o out --scale 0.5 -j 2", status=1)
    for name in ("cut.png", "cut.jpg", "empty.jpg", "gone.png", "none"):
        assert f"{name}: error" in printed
    assert files("out") == ["a.png", "z.png"]


def test_nothing_is_overwritten_unless_asked(run):
    PHOTO.save("a.png")
    os.chmod("a.png", 0o600)
    before = Path("a.png").read_bytes(), os.stat("a.png").st_mode
    assert "--overwrite" in run("resize a.png -o . --scale 0.5", status=1)
    assert Path("a.png").read_bytes() == before[0]
    run("resize a.png -o . --scale 0.5 --overwrite")
    assert (load("a.png").size, os.stat("a.png").st_mode) == ((30, 20), before[1])


def test_one_result_never_replaces_another_or_an_input(run):
    PHOTO.save("a.jpg")
    PHOTO.rotate(180).save("a.png")
    assert "already the result of a.jpg" in run("resize . -o out --scale 1 --format tif --overwrite", status=1)
    np.testing.assert_array_equal(load("out/a.tif"), load("a.jpg"))
    assert "also an input" in run("resize a.jpg a.png -o . --scale 1 --format png --overwrite", status=1)
    np.testing.assert_array_equal(load("a.png"), PHOTO.rotate(180))


def test_a_failed_write_leaves_the_old_file_and_no_other(run, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    PHOTO.save("a.png")
    Path("b.png").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in run("resize a.png -o b.png --scale 0.5 --overwrite", status=1)
    assert (files(), Path("b.png").read_bytes()) == (["a.png", "b.png"], b"old")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-o out", 2, "--size --scale"),
        ("-o out --size 0x5", 2, "not a size"),
        ("-o out --scale nan", 2, "not a positive factor"),
        ("-o out --size 5x --cover", 2, "a width and a height"),
        ("-o out --size 5 --method sharp", 2, "lanczos3"),
        ("-o out --size 5 --method average", 2, "use --method area"),
        ("-o out --size 5 --method mode", 2, "use --method nearest"),
        ("-o out --size 5 --like pillow --linear-light", 2, "--linear-light"),
        ("-o out --size 5 --format doc", 1, "--format doc"),
        ("-o b.pgn --size 5", 1, "b.pgn"),
        ("-o b.png --size 5 --format jpg", 1, "disagree"),
        ("a.png -o b.png --size 5", 1, "give a folder"),
    ],
)
def test_a_wrong_command_line_says_why_and_writes_nothing(run, options, status, message):
    PHOTO.save("a.png")
    assert message in run(f"resize a.png {options}", status=status).splitlines()[-1 if status == 2 else 0]
    assert os.listdir() == ["a.png"]


def test_identify_ranks_and_draws_the_differences(run):
    cv2.imwrite("a.png", NOISE[..., :3])
    result = cv2.resize(NOISE[..., :3], (23, 17), interpolation=cv2.INTER_LANCZOS4)
    cv2.imwrite("exact.png", result)
    lines = run("identify a.png exact.png --top 3").splitlines()
    assert lines[2].split() == ["0", "0", "method='lanczos4',", "like='opencv'"]
    assert len(lines) == 6
    result[3, 4] ^= 64
    cv2.imwrite("marked.png", result)
    assert "None of" in run("identify a.png marked.png --diff diff.png")
    assert load("diff.png").getbbox() == (4, 3, 5, 4)
    assert "--overwrite" in run("identify a.png marked.png --diff diff.png", status=1)
    assert "gone.png" in run("identify a.png gone.png", status=1)


@pytest.mark.parametrize("angle", [0, -90])
def test_identify_allows_for_a_photo_that_was_rotated_upright_or_not(run, angle):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    PHOTO.save("a.jpg", exif=exif)
    load("a.jpg").rotate(angle, expand=True).resize((12, 12), Image.BICUBIC).save("b.png")
    printed = run("identify a.jpg b.png")
    assert "None of" not in printed
    assert ("upright" in printed) == bool(angle)


def test_info_describes_files(run):
    Image.fromarray(NOISE).save("a.png")
    assert run("info a.png") == "a.png: 60x40, PNG, RGBA, transparency\n"
    assert "gone.png: error" in run("info gone.png a.png", status=1)


@pytest.mark.parametrize("missing", ["PIL", "imagecodecs", "tqdm"])
def test_without_the_extra_it_says_how_to_install_it(missing):
    script = (
        f"import runpy, sys; sys.modules['{missing}'] = None; runpy.run_module('fastresample', run_name='__main__')"
    )
    command = [sys.executable, "-c", script]
    assert "instruction set" in subprocess.check_output([*command, "info"], text=True)
    refused = subprocess.run([*command, "identify", "a", "b"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert 'pip install "fastresample[cli]"' in refused.stderr


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("--size 100 --fit", (60, 40)),
        ("--size 30 --fit", (30, 20)),
        ("--size 100x20", (60, 20)),
        ("--size 50x50 --cover", (50, 40)),
        ("--size 20x20 --cover", (20, 20)),
        ("--size x80", (60, 40)),
        ("--scale 2", (60, 40)),
    ],
)
def test_no_enlarge_never_adds_pixels(run, options, size):
    PHOTO.save("a.png")
    run(f"resize a.png -o b.png --no-enlarge {options}")
    assert load("b.png").size == size


def test_skip_existing_finishes_an_earlier_run(run):
    Path("out").mkdir()
    Path("out/a.png").write_bytes(b"earlier")
    PHOTO.save("a.png")
    PHOTO.save("b.png")
    assert "1 written to out, 1 skipped" in run("resize a.png b.png -o out --scale 0.5 --skip-existing")
    assert (Path("out/a.png").read_bytes(), load("out/b.png").size) == (b"earlier", (30, 20))


def test_what_a_search_passes_over_is_named(run):
    for folder in ("in", "elsewhere"):
        Path(folder).mkdir()
        PHOTO.save(f"{folder}/a.png")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/a.CR3").touch()
    printed = run("resize in -o out --scale 0.5")
    assert "in/linked: note: a link to a folder" in printed and ".cr3 (1)" in printed


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a file be written with no name")
@pytest.mark.parametrize(("signal", "left"), [("SIGKILL", []), ("SIGTERM", ["a.png"]), ("SIGINT", ["a.png"])])
def test_an_interrupted_run_leaves_no_stray_file(run, signal, left):
    PHOTO.save("a.png")
    script = f"""
import os, signal, time
from fastresample._cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync = lambda file: (time.sleep(0.2), os.kill(os.getpid(), signal.{signal}), time.sleep(0.2))
raise SystemExit(main("resize a.png -o out --scale 0.5".split()))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode in (-9, 130)
    assert files("out") == left


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_large_jpeg_is_decoded_at_a_reduced_scale_unless_told(run, tmp_path, orientation):
    y, x = np.mgrid[:497, :505]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.dstack([y // 2, x // 2, (x + y) % 7 * 9]).astype(np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")))
    expected = fr.resize(upright, (30, 30))

    def result(*options):
        run("resize a.jpg -o b.png --size 30 --overwrite", *options)
        return np.asarray(Image.open(tmp_path / "b.png"), int)

    np.testing.assert_array_equal(result("--full-decode"), expected)
    np.testing.assert_array_equal(result("--linear-light"), fr.resize(upright, (30, 30), linear_light=True))
    errors = result() - expected
    assert errors.any()
    assert np.abs(errors[..., :2].mean((0, 1))).max() < 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize(
    ("odd", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("\n", r"\n"),
        ("\x9b", r"\x9b"),
        ("\u202e", r"\u202e"),
        ("\udcff", r"\udcff"),
        ("é", "é"),
    ],
    ids=ascii,
)
def test_a_name_is_printed_as_text(run, odd, shown):
    name = f"a{odd}.gif"
    PHOTO.save(name, save_all=True, append_images=[PHOTO.rotate(180)])
    for status, line, *more in (
        (0, "info", name),
        (1, "info", f"{name}.gone"),
        (2, "info", f"--{name}"),
        (0, "resize --scale 0.5 -q -o b.jpg", name),
        (0, "resize --scale 0.5 b.jpg -o", f"{name}.png"),
        (1, "resize --scale 0.5 b.jpg -o", name),
        (1, "resize --scale 0.5 b.jpg -o out --format", name),
        (0, "identify b.jpg b.jpg --diff", f"{name}.tif"),
        (0, "identify", name, "b.jpg"),
    ):
        assert f"a{shown}.gif" in run(line, *more, status=status)


def test_advice_works_when_it_is_followed(run):
    header = b"8BPS\0\1" + bytes(6) + b"\0\3" + b"\0\0\0\4" * 2 + b"\0\x08\0\3"
    Path("a.psd").write_bytes(header + bytes(14 + 48))
    assert "add --format png" in run("resize a.psd -o out --scale 0.5", status=1)
    run("resize a.psd -o out --scale 0.5 --format png")
    assert "--size 800x600 in place of this --scale" in run("resize a.psd -o b.png --scale 0.5 --fit", status=2)
    run("resize a.psd -o b.png --size 800x600 --fit")
    assert run("resize b.png -o c.png --size 9 --like torch --method area", status=1).count(": drop --like\n") == 1
    run("resize b.png -o c.png --size 9 --method area")
    assert "up to 16383 pixels" in run("resize c.png -o d.webp --size 16384x1", status=1)
    run("resize c.png -o d.webp --size 16383x1")
    assert "c.png is a file" in run("resize c.png -o c.png/d.png --size 9", status=1)
    Path("more/b.png").mkdir(parents=True)
    assert "--overwrite" not in run("resize b.png -o more --scale 0.5", status=1)


def test_a_method_that_a_library_has_only_for_floats_works_on_floats(run):
    tifffile.imwrite("a.tif", DEEP.astype(np.float32))
    run("resize a.tif -o b.tif --scale 0.5 --like torch --method area")
    np.testing.assert_array_equal(tifffile.imread("b.tif"), command.halved(DEEP))


def test_a_picture_of_differences_never_replaces_an_input(run):
    PHOTO.save("a.png")
    assert "another name" in run("identify a.png a.png --diff a.png --overwrite", status=1)
    np.testing.assert_array_equal(load("a.png"), PHOTO)
