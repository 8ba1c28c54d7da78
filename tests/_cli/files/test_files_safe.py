"""By default a result has only the metadata that an allow-list names, and text in it stays the text that it was."""

import struct
from pathlib import Path
from xml.etree import ElementTree

import command
import numpy as np
import pytest
import tifffile
from command import DEEP, HALVE, NAMESPACES, PHOTO, add_chunks, chunk, load, packet, segment
from PIL import Image
from PIL.ExifTags import IFD, Base

run = command.run
SECRET = b"SECRET"


def assert_only_all_keeps_it(run, name, target):
    run(f"resize {name} -o safe.{target} {HALVE}")
    run(f"resize {name} -o all.{target} {HALVE} --metadata all")
    assert SECRET in Path(f"all.{target}").read_bytes().replace(b"\0", b"")
    assert SECRET not in (content := Path(f"safe.{target}").read_bytes()).replace(b"\0", b"")
    assert b"Zoe" in content.replace(b"\0", b"")


@pytest.mark.parametrize("target", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    "code",
    [269, 700, 33723, 34377, Base.HostComputer, Base.CameraOwnerName, Base.XPKeywords, Base.UserComment, 50341, 65000],
)
def test_an_exif_tag_that_is_not_listed_goes(run, code, is_nested, target):
    exif = Image.Exif()
    exif.update({Base.Artist: "Zoe"} | ({IFD.Exif: {code: SECRET}} if is_nested else {code: SECRET}))
    PHOTO.save("a.jpg", exif=exif)
    assert_only_all_keeps_it(run, "a.jpg", target)


@pytest.mark.parametrize(
    ("elements", "attributes"),
    [
        ("<geo:lat>SECRET</geo:lat>", ""),
        ("<dc:subject><rdf:Bag><rdf:li>SECRET</rdf:li></rdf:Bag></dc:subject>", ""),
        ("<exif:UserComment>SECRET</exif:UserComment>", ""),
        ("", 'geo:long="SECRET"'),
        ("", 'rdf:about="file:///home/SECRET.raw"'),
        ("<!-- SECRET -->", ""),
        ("<?editor SECRET?>", ""),
        ("SECRET", ""),
        ('<dc:title xmlns:dc="http://example.com/other">SECRET</dc:title>', ""),
        ('<dc:title rdf:parseType="Resource"><geo:lat>SECRET</geo:lat></dc:title>', ""),
        ("<regions:Regions><dc:title>SECRET</dc:title></regions:Regions>", ""),
    ],
)
def test_an_xmp_property_is_known_by_its_namespace_and_not_by_its_prefix(run, elements, attributes):
    credit = f'<a:creator xmlns:a="{NAMESPACES["dc"]}"><rdf:Seq><rdf:li>Zoe</rdf:li></rdf:Seq></a:creator>'
    PHOTO.save("a.jpg", xmp=packet(credit + elements, attributes))
    assert_only_all_keeps_it(run, "a.jpg", "jpg")


@pytest.mark.parametrize("number", [12, 25, 92, 118, 230])
def test_an_iptc_record_or_photoshop_resource_that_is_not_listed_goes(run, number):
    preview = b"\x1c\x02\xca\x80\x04" + struct.pack(">I", 7) + b"preview"
    records = struct.pack(">3BH", 0x1C, 2, number, 6) + SECRET + preview + b"\x1c\x02\x50\0\x04Zoey"
    resources = b"8BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records + b"8BIM\x0f\xa0\0\0\0\0\0\x06" + SECRET
    PHOTO.save("a.jpg", extra=segment(0xED, b"Photoshop 3.0\0" + resources))
    assert_only_all_keeps_it(run, "a.jpg", "jpg")
    assert load("all.jpg").info["photoshop"] == load("a.jpg").info["photoshop"]


@pytest.mark.parametrize("keyword", [b"Where", b"workflow", b"exif:CameraOwnerName", b"exif:UserComment"])
def test_a_png_text_that_is_not_listed_goes(run, keyword):
    PHOTO.save("a.png")
    add_chunks("a.png", chunk(b"tEXt", keyword + b"\0" + SECRET), chunk(b"tEXt", b"Author\0Zoe"))
    assert_only_all_keeps_it(run, "a.png", "png")


ITEMS = """<GDALMetadata><Item sample="0" name='SITE'>SECRET</Item><Item name="AUTHOR">Zoe</Item></GDALMetadata>"""


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": {"axes": "ZYX", "site": "SECRET"}},
        {"imagej": True, "metadata": {"axes": "ZYX", "site": "SECRET"}},
        {"imagej": True, "metadata": {"axes": "ZYX", "Info": "0010,0010  Patient's Name: SECRET"}},
        {"imagej": True, "metadata": {"axes": "ZYX", "Labels": ["first\nPatient's Name: SECRET", "second"]}},
        {"ome": True, "metadata": {"axes": "ZYX", "MapAnnotation": {"patient": "SECRET"}}},
        {"metadata": {"axes": "ZYX"}, "extratags": [(42112, "s", 0, ITEMS, True)]},
    ],
)
def test_a_tiffs_lists_of_properties_are_filtered_too(run, options):
    tags = [(315, "s", 0, "Zoe", True), *options.get("extratags", ())]
    tifffile.imwrite("a.tif", DEEP.reshape(2, 20, 60), **options | {"extratags": tags})
    assert_only_all_keeps_it(run, "a.tif", "tif")
    with tifffile.TiffFile("safe.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].shape) == ("ZYX", (2, 10, 30))


@pytest.mark.parametrize("which", ["safe", "all"])
def test_text_in_xmp_reads_back_as_it_was(run, which):
    attributes = """photoshop:Headline="a&#10;b&#9;c&#13;&quot;d' &lt;" tiff:ImageWidth="60\""""
    elements = "<dc:title>a&#13;\nb &amp; <![CDATA[<!ENTITY c>]]> ]]&gt;</dc:title>"
    PHOTO.save("a.jpg", xmp=packet(elements, attributes))
    run(f"resize a.jpg -o b.jpg {HALVE} --metadata {which}")
    description = ElementTree.fromstring(load("b.jpg").info["xmp"])[0][0]
    assert list(description.attrib.values()) == ["a\nb\tc\r\"d' <"]
    assert description[0].text == "a\r\nb & <!ENTITY c> ]]>"


def test_a_name_or_caption_that_only_looks_like_a_size_is_kept(run):
    exif = Image.Exif()
    exif[Base.ImageDescription] = "Print it at 60x40"
    PHOTO.save("a.png", exif=exif)
    add_chunks("a.png", chunk(b"tEXt", b"Orientation\0north"), chunk(b"tEXt", b"exif:Orientation\x001"))
    run(f"resize a.png -o . --overwrite {HALVE}")
    assert load("a.png").text == {"Orientation": "north"}
    assert load("a.png").getexif()[Base.ImageDescription] == "Print it at 60x40"


def test_an_ome_description_that_quotes_a_size_is_kept(run):
    tifffile.imwrite("a.ome.tif", DEEP, metadata={"Description": 'cut from SizeX="999"'})
    assert "note" not in run(f"resize a.ome.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        assert (image["Description"], image["Pixels"]["SizeX"]) == ('cut from SizeX="999"', 30)


def test_a_comment_that_quotes_a_gifs_xmp_is_only_a_comment(run):
    PHOTO.save("a.gif", comment=b"!\xff\x0bXMP DataXMP")
    assert "note" not in run(f"resize a.gif -o b.gif {HALVE}")


@pytest.mark.parametrize("dtype", ["i8", "u8", "f8", "i2"])
def test_a_tiff_keeps_its_predictor(run, dtype):
    predictor = 3 if dtype == "f8" else 2
    x = (DEEP.astype("u8") << 40 * (dtype != "i2")).astype(dtype)
    tifffile.imwrite("a.tif", x, compression="zlib", predictor=predictor)
    run("resize a.tif -o b.tif --scale 0.5 --method nearest")
    with tifffile.TiffFile("b.tif") as tiff:
        assert tiff.pages[0].predictor == predictor
        np.testing.assert_array_equal(tiff.asarray(), x[1::2, 1::2], strict=True)


@pytest.mark.parametrize("which", ["safe", "none"])
@pytest.mark.parametrize("suffix", ["webp", "gif", "tga", "j2k", "png", "jpg", "tif", "avif", "bmp", "jp2"])
def test_pixels_that_are_not_square_get_a_note_where_the_format_cannot_say_so(run, suffix, which):
    PHOTO.save("fax.png", dpi=(200, 100))
    PHOTO.save("square.png", dpi=(200, 200))
    printed = run(f"resize fax.png square.png -o out {HALVE} --format {suffix} --metadata {which}")
    noted = [line.partition(":")[0] for line in printed.splitlines() if "not square" in line]
    assert noted == ["fax.png"] * (suffix in ("webp", "gif", "tga", "j2k"))
