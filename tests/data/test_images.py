import hashlib
import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms

from fairtest import InputError, Picture, load_dataset
from fairtest.data import item_digest

RAMP = np.tile(np.linspace(0, 255, 32).round().astype(np.uint8), (16, 1))
COLOUR = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def shown(source):
    picture = Picture(source)
    picture.check()
    image = picture.load()
    assert image.mode in ("L", "RGB")
    assert not image.info
    assert not image.getexif()
    return np.asarray(image).astype(int)


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (RAMP, "PNG"),
        (RAMP, "JPEG"),
        (RAMP, "TIFF"),
        (RAMP.astype(np.uint16) * 257, "PNG"),
        (RAMP.astype(np.uint16) * 16, "PNG"),
        (RAMP.astype(np.uint16) * 257, "TIFF"),
        ((RAMP.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        (RAMP.astype(np.int32) * 8 - 1000, "TIFF"),
        (RAMP.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_any_depth_shows_the_same_picture(pixels, format, saved):
    assert shown(saved(encoded(pixels, format), "no-suffix")) == pytest.approx(RAMP, abs=3)
    assert shown(pixels) == pytest.approx(RAMP, abs=1)


def deep_png(pixels):
    """16 bits a channel, which Pillow cannot write."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"]))


@pytest.mark.parametrize("factor", [16, 257])
def test_colour_of_12_or_16_bits_shows_the_same_picture(factor):
    pixels = COLOUR.astype(np.uint16) * factor
    for channels in (pixels, np.dstack([pixels, np.full(RAMP.shape, 65535)])):
        assert shown(deep_png(channels)) == pytest.approx(COLOUR, abs=1)


@pytest.mark.parametrize("factor", [16, 257])
def test_deep_grey_with_alpha_shows_the_same_picture(factor):
    alpha = np.full(RAMP.shape, 65535)
    alpha[0] = 0
    found = shown(deep_png(np.dstack([RAMP.astype(np.uint16) * factor, alpha])))
    assert found[1:] == pytest.approx(RAMP[1:], abs=1)
    assert (found[0] == 255).all()


def test_one_bright_pixel_does_not_darken_an_image():
    pixels = RAMP.astype(np.uint16) * 4
    for brightest in (1023, 1024, 65535):
        pixels[0, 0] = brightest
        assert shown(encoded(pixels))[1:] == pytest.approx(RAMP[1:], abs=1)


@pytest.mark.parametrize("kind", [np.uint16, np.int32, np.float32])
def test_equal_values_look_equal_throughout_a_dataset(kind, saved):
    offset = {np.uint16: 0, np.int32: -1000, np.float32: 0.5}[kind]
    bright = (RAMP.astype(kind) * 16 + offset).astype(kind)
    dark = np.minimum(bright, bright[0, 6])
    paths = [saved(encoded(pixels, "TIFF"), f"{n}.tif") for n, pixels in enumerate([dark, bright])]
    for cells in (paths, [dark, bright]):
        table = pd.DataFrame({"scan": cells, "part": ["test", "shown"]})
        split = {"column": "part", "test": "test", "demonstrations": "shown"}
        for keys in ({}, {"split": split}):
            first = load_dataset(table, image="scan", **keys).items()[0]
            assert np.asarray(first.load())[:, :7] == pytest.approx(RAMP[:, :7], abs=1)
            assert first.digest != Picture(cells[0]).digest
    same = load_dataset(pd.DataFrame({"scan": paths}), image="scan").items()[1]
    assert same.digest == hashlib.sha256(paths[1].read_bytes()).hexdigest()


def test_a_16_bit_tiff_in_which_zero_is_white():
    data = encoded(RAMP.astype(np.uint16) * 257, "TIFF", tiffinfo={262: 0})
    assert shown(data) == pytest.approx(255 - RAMP)


@pytest.mark.parametrize(("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG")])
def test_colour_modes(mode, format):
    data = encoded(Image.fromarray(COLOUR).convert(mode), format)
    assert shown(data) == pytest.approx(COLOUR, abs=4)


def test_a_palette_and_channels_first():
    palette = Image.fromarray(COLOUR).quantize()
    for source in (encoded(palette), np.moveaxis(COLOUR, 2, 0), {"bytes": encoded(COLOUR)}):
        assert np.array_equal(shown(source), COLOUR)


def test_what_is_transparent_stays_hidden():
    clear = np.zeros_like(RAMP)
    for pixels in (np.dstack([COLOUR, clear]), np.dstack([RAMP, clear])):
        assert (shown(encoded(pixels)) == 255).all()
    assert shown(encoded(RAMP, transparency=0))[0, 0] == 255


def red_for_blue():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")


def linear_grey():
    """An ICC profile with one tag: a grey curve without points, which is the identity."""
    header = struct.pack(">I4xI4s4s4s12x4s", 156, 0x02100000, b"mntr", b"GRAY", b"XYZ ", b"acsp")
    header = header.ljust(68, b"\0") + struct.pack(">3I", 63190, 65536, 54061)
    return header.ljust(128, b"\0") + struct.pack(">I4sII4s8x", 1, b"kTRC", 144, 12, b"curv")


@pytest.mark.parametrize("pixels", [RAMP, RAMP.astype(np.uint16) * 257], ids=["8", "16"])
def test_a_grey_profile_is_applied_and_its_earlier_outputs_are_not_reused(pixels):
    light = RAMP / 255
    srgb = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    data = encoded(pixels, icc_profile=linear_grey())
    assert shown(data)[RAMP > 30] == pytest.approx(255 * srgb[RAMP > 30], abs=2)
    assert Picture(data).digest != hashlib.sha256(data).hexdigest()
    assert Picture(encoded(pixels)).digest == hashlib.sha256(encoded(pixels)).hexdigest()


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    swapped, palette = red_for_blue(), Image.fromarray(COLOUR).quantize()
    expected = np.asarray(palette.convert("RGB"))[..., ::-1].astype(int)
    assert shown(encoded(palette, icc_profile=swapped)) == pytest.approx(expected, abs=2)
    assert shown(encoded(COLOUR, icc_profile=swapped)) == pytest.approx(COLOUR[..., ::-1], abs=2)
    assert np.array_equal(shown(encoded(COLOUR, icc_profile=b"broken")), COLOUR)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_exif_rotation_is_applied_and_metadata_dropped(format, orientation, turns):
    exif = Image.Exif()
    exif.update({274: orientation, 270: "a patient's name"})
    assert shown(encoded(RAMP, format, exif=exif)) == pytest.approx(np.rot90(RAMP, turns), abs=3)


def test_pictures_are_equal_by_content_and_show_no_name(saved):
    first, second = (Picture(saved(encoded(RAMP), name)) for name in ("secret.png", "b.png"))
    assert len({first, second, Picture(saved(encoded(COLOUR)))}) == 2
    assert Picture(RAMP) == Picture(Image.fromarray(RAMP)) != Picture(RAMP.reshape(32, 16))
    assert item_digest(first) == first.digest != item_digest("text")
    assert "secret" not in repr(first)


def claiming_size(side):
    data = encoded(RAMP)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_all_bad_images_are_listed_at_once_by_row(saved):
    frame = Image.fromarray(RAMP)
    files = {
        "good.png": encoded(RAMP),
        "cut.png": encoded(RAMP)[:-20],
        "cut.jpg": encoded(COLOUR, "JPEG")[:-20],
        "text.png": b"<html>",
        "large.png": claiming_size(9000),
        "bomb.png": claiming_size(60_000),
        "stack.tif": encoded(RAMP, "TIFF", save_all=True, append_images=[frame]),
    }
    for name, content in files.items():
        saved(content, name)
    table = pd.DataFrame({"file": [*files, "gone.png", "", "lost.png"], "y": 1})
    data = load_dataset(saved(table), image="file")
    with pytest.raises(InputError) as refusal:
        data.items([0])
    for part in [
        "rows 2, 3), the file is damaged",
        "row 4), the file is not a PNG",
        "rows 5, 6), the image is over the limit of 80 megapixels",
        "row 7), the file holds several frames",
        "rows 8, 10), the file is missing",
        "row 9), the cell is blank",
    ]:
        assert part in str(refusal.value)
    assert not any(name in str(refusal.value) for name in files)


def test_paths_start_at_the_image_folder_or_the_table_or_the_config(saved):
    saved(encoded(RAMP), "scans/a.png")
    for table, cell, line in [
        ("t.csv", "a.png", "image_folder = 'scans'"),
        ("scans/t.csv", "a.png", ""),
        ("tables/t.csv", "scans\\a.png", ""),
    ]:
        saved(f"file\n{cell}\n", table)
        config = saved(f"[dataset]\ntable = '{table}'\nimage = 'file'\n{line}", "fairtest.toml")
        assert np.array_equal(load_dataset(config).items()[0].load(), RAMP)


def test_a_dataframe_may_hold_the_images_themselves():
    cells = [RAMP, Image.fromarray(COLOUR), Picture(RAMP)]
    data = load_dataset(pd.DataFrame({"scan": pd.Series(cells, dtype=object)}), image="scan")
    assert data.items() == [Picture(RAMP), Picture(COLOUR), Picture(RAMP)]
    assert data.info.patients == 2
    with pytest.raises(InputError, match=r"no image in 1 row \(data row 2\)"):
        load_dataset(pd.DataFrame({"scan": [RAMP, None]}), image="scan")


def test_only_the_chosen_text_is_an_item(predictions):
    assert load_dataset(predictions, text="scan").items([2, 0]) == ["s2", "s0"]
    with pytest.raises(InputError, match='image = "COLUMN" or text = "COLUMN"'):
        load_dataset(predictions).items()


@pytest.fixture
def pydicom():
    return pytest.importorskip("pydicom", reason="needs the dicom extra")


@pytest.fixture
def samples(pydicom):
    """The files in pydicom's own package. Its get_testdata_file would download others."""
    return Path(pydicom.__file__).parent / "data" / "test_files"


@pytest.fixture
def ct(pydicom, samples):
    """Gives the CT sample with some attributes changed, and its Hounsfield units."""

    def changed(**attributes):
        scan, file = pydicom.dcmread(samples / "CT_small.dcm"), io.BytesIO()
        scan.update(attributes)
        scan.save_as(file)
        return file.getvalue(), scan.pixel_array * scan.RescaleSlope + scan.RescaleIntercept

    return changed


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_a_dicom_window_agrees_with_pydicoms(function, ct, pydicom):
    data, units = ct(WindowCenter=[40, 900], WindowWidth=[400, 50], VOILUTFunction=function)
    eight_bits = pydicom.dcmread(io.BytesIO(data))
    eight_bits.update({"BitsStored": 8, "PixelRepresentation": 0, "RescaleIntercept": 0})
    assert np.abs(shown(data) - pydicom.pixels.apply_windowing(units, eight_bits)).max() <= 0.51


def test_dicom_without_a_window_is_stretched_and_monochrome1_inverted(ct):
    data, units = ct()
    assert np.abs(shown(data) - (units - units.min()) / np.ptp(units) * 255).max() <= 0.51
    for extra in ({}, {"PresentationLUTShape": "INVERSE"}):
        inverted, _ = ct(PhotometricInterpretation="MONOCHROME1", **extra)
        assert np.array_equal(shown(inverted), 255 - shown(data))


def test_a_dicom_look_up_table(ct, pydicom):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [2, 0, 12])
    table.add_new("LUTData", "US", [0, 4095])
    data, units = ct(VOILUTSequence=[table])
    assert np.array_equal(shown(data), np.where(units > 0, 255, 0))


@pytest.mark.parametrize("words", ["<u2", "u1"])
def test_a_long_look_up_table_of_8_bits_does_not_wrap(words, ct, pydicom):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "SS", [4096, -1024, 8])
    table.add_new("LUTData", "OW", (np.arange(4096) // 16).astype(words).tobytes())
    data, units = ct(VOILUTSequence=[table])
    assert np.array_equal(shown(data), (units + 1024) // 16)


@pytest.mark.parametrize("implicit", [True, False])
@pytest.mark.parametrize(
    ("signed", "intercept", "first", "written"),
    [(0, -1024, -1024, "US"), (1, -1024, -1024, "SS"), (1, 40_000, 40_000, "SS")],
)
def test_a_look_up_table_starts_below_zero_if_a_value_can(
    implicit, signed, intercept, first, written, pydicom, samples
):
    """PS3.3 C.11.2.1.1: the sign follows the rescaled values, not the stored ones."""
    scan, table, file = pydicom.dcmread(samples / "CT_small.dcm"), pydicom.Dataset(), io.BytesIO()
    stored = scan.pixel_array
    as_written = int(np.array(first).astype("i2" if written == "SS" else "u2"))
    table.add_new("LUTDescriptor", written, [4096, as_written, 8])
    table.add_new("LUTData", "OW", (np.arange(4096) // 16).astype("<u2").tobytes())
    scan.update({"PixelRepresentation": signed, "RescaleIntercept": intercept})
    scan.update({"VOILUTSequence": [table], "BitsStored": 13, "HighBit": 12})
    if implicit:
        scan.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    scan.save_as(file)
    assert np.array_equal(shown(file.getvalue()), stored // 16)


def test_a_dicom_colour_profile_is_applied(pydicom, samples):
    scan, file = pydicom.dcmread(samples / "SC_rgb_small_odd.dcm"), io.BytesIO()
    scan.ICCProfile = red_for_blue()
    scan.save_as(file)
    assert shown(file.getvalue()) == pytest.approx(scan.pixel_array[..., ::-1].astype(int), abs=2)


def test_a_range_of_padding_is_left_out_of_the_stretch(ct, pydicom):
    scan, file = pydicom.dcmread(io.BytesIO(ct()[0])), io.BytesIO()
    scan.add_new("PixelPaddingValue", "SS", 0)
    scan.add_new("PixelPaddingRangeLimit", "SS", 999)
    scan.save_as(file)
    inside = scan.pixel_array[scan.pixel_array > 999]
    expected = (scan.pixel_array - inside.min()).clip(0) / np.ptp(inside) * 255
    assert np.abs(shown(file.getvalue()) - expected).max() <= 0.51


@pytest.mark.parametrize("place", ["Shared", "PerFrame"])
def test_an_enhanced_files_rescale_and_window_are_in_its_functional_groups(place, ct, pydicom):
    rescale, window, groups = (pydicom.Dataset() for _ in range(3))
    rescale.update({"RescaleSlope": 1, "RescaleIntercept": -1024})
    window.update({"WindowCenter": 40, "WindowWidth": 400})
    groups.update({"PixelValueTransformationSequence": [rescale], "FrameVOILUTSequence": [window]})
    enhanced, _ = ct(RescaleIntercept=0, **{f"{place}FunctionalGroupsSequence": [groups]})
    assert np.array_equal(shown(enhanced), shown(ct(WindowCenter=40, WindowWidth=400)[0]))


def test_burned_in_text_is_told(ct):
    sources = [ct(BurnedInAnnotation="YES")[0], ct(BurnedInAnnotation="NO")[0], ct()[0], RAMP]
    assert [Picture(source).has_burned_in_text for source in sources] == [True, False, False, False]


@pytest.mark.parametrize("kind", ["implicit", "bigendian", "RLE", "jp2klossless"])
def test_dicom_encodings_show_one_picture(kind, samples):
    assert np.array_equal(shown(samples / f"MR_small_{kind}.dcm"), shown(samples / "MR_small.dcm"))


def test_colour_dicom_is_rgb(samples):
    bars = shown(samples / "SC_rgb_rle.dcm")
    assert bars[5, 50].tolist() == [255, 0, 0]
    for name in ("SC_rgb_rle_16bit", "SC_ybr_full_422_uncompressed", "SC_rgb_jpeg_dcmtk"):
        assert np.abs(shown(samples / f"{name}.dcm") - bars).mean() < 3
    assert shown(samples / "examples_palette.dcm").max() > 200


@pytest.mark.filterwarnings("ignore")
def test_every_dicom_sample_is_shown_or_refused_with_a_reason(samples):
    refused = {}
    for path in samples.glob("*.dcm"):
        try:
            assert np.ptp(np.asarray(Picture(path).load())) > 0
        except InputError as error:
            refused[path.stem] = str(error)
    assert "no image" in refused["rtplan"]
    assert "several frames" in refused["SC_rgb_rle_2frame"]
    assert "damaged" in refused["MR_truncated"]


def test_dicom_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(InputError, match=r"pip install '\.\[dicom\]'"):
        Picture(bytes(128) + b"DICM").load()
