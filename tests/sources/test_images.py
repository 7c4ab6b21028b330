import io
import itertools
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from support import good_frames

from edge_inspect import InspectError, read_image
from edge_inspect.frames import grey
from edge_inspect.sources.images import list_images

(CLOTH,) = good_frames(1)


@pytest.mark.parametrize(
    "name",
    ["L.png", "RGB.PNG", "RGBA.png", "LA.png", "P.png", "L.bmp", "P.bmp", "RGB.tif", "RGBA.TIFF", "L.pgm", "RGB.webp"],
)
def test_every_lossless_form_gives_the_same_pixels(tmp_path, name):
    path = tmp_path / f"tissu é 布 {name}"
    PIL.Image.fromarray(CLOTH).convert(name.split(".")[0]).save(path, lossless=True)
    np.testing.assert_array_equal(grey(read_image(path)), CLOTH)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize(("bits", "factor"), [(16, 257), (12, 16), (10, 4)])
def test_sixteen_bits_are_scaled_as_told(tmp_path, name, bits, factor):
    cv2.imwrite(str(tmp_path / name), CLOTH.astype(np.uint16) * factor)
    np.testing.assert_array_equal(read_image(tmp_path / name, bits), CLOTH)


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
@pytest.mark.parametrize("alpha", [[], ["unassalpha"], ["unspecified"]])
@pytest.mark.parametrize("planar", [False, True])
def test_a_tiff_is_read_right_or_refused(tmp_path, depth, photometric, alpha, planar):
    wanted = np.dstack([CLOTH, CLOTH // 2, 255 - CLOTH]) if photometric == "rgb" else CLOTH
    levels = np.dstack([255 - wanted if photometric == "miniswhite" else wanted, *[CLOTH // 3 for _ in alpha]])
    levels = levels.astype(np.uint16) * 257 if depth == 16 else levels
    options = {"photometric": photometric, "extrasamples": alpha}
    options["planarconfig"] = None if levels.shape[2] == 1 else "separate" if planar else "contig"
    levels = (levels.transpose(2, 0, 1) if planar else levels).squeeze()
    for tile, order, compression, turn in itertools.product([None, (96, 96)], "<>", [None, "zlib"], [1, 6]):
        layout = {"tile": tile, "byteorder": order, "compression": compression, "extratags": [(274, "H", 1, turn)]}
        tifffile.imwrite(tmp_path / "a.tif", levels, **options, **layout)
        try:
            frame = read_image(tmp_path / "a.tif")
        except InspectError as error:
            big_white_is_zero = (depth, photometric, order) == (16, "miniswhite", ">")
            assert alpha or big_white_is_zero or (depth == 16 and "planar" in str(error))
        else:
            upright = np.rot90(wanted, -1) if turn == 6 else wanted
            np.testing.assert_array_equal(frame[..., ::-1] if frame.ndim == 3 else frame, upright)


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.uint32, np.float32])
def test_other_numbers_in_a_tiff_are_refused(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", (CLOTH // 2).astype(kind))
    with pytest.raises(InspectError, match="8 or 16 bits"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("white", [63, 100, 255, 1000, 1023, 4095, 16383, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_a_pgm_or_ppm_is_scaled_by_its_header(tmp_path, white, magic):
    wanted = np.dstack([CLOTH] * 3) if magic in ("P3", "P6") else CLOTH
    levels = np.rint(wanted * (white / 255)).astype(">u2" if white > 255 else np.uint8)
    body = levels.tobytes() if magic in ("P5", "P6") else " ".join(map(str, levels.ravel().tolist())).encode() + b"\n"
    (tmp_path / "a.pnm").write_bytes(f"{magic}\n# camera 12\n320 240\n{white}\n".encode() + body)
    for bits in (12, 16) if white < 4096 else (16,):
        np.testing.assert_allclose(read_image(tmp_path / "a.pnm", bits), wanted, atol=1 + 128 // white)


def test_more_bits_than_the_model_has_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), CLOTH.astype(np.uint16) * 257)
    with pytest.raises(InspectError, match="--bits"):
        read_image(tmp_path / "a.png", 12)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_rotation(tmp_path, name):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(CLOTH)).save(
        tmp_path / name, exif=exif, lossless=True, **({"quality": 98} if name == "a.jpg" else {})
    )
    assert abs(grey(read_image(tmp_path / name)).astype(int) - CLOTH).mean() < 2


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6, 0.97])
def test_a_cut_file_is_never_read_as_cloth(tmp_path, kind, share):
    PIL.Image.fromarray(CLOTH).save(whole := io.BytesIO(), kind)
    (tmp_path / "cut.png").write_bytes(whole.getvalue()[: int(share * whole.tell())])
    with pytest.raises(InspectError, match=r"cut\.png: "):
        read_image(tmp_path / "cut.png")


@pytest.mark.parametrize("side", [8000, 60000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    content = bytearray(cv2.imencode(".png", CLOTH)[1])
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    with pytest.raises(InspectError, match="64 megapixels"):
        read_image(tmp_path / "huge.png")


def test_further_pages_are_not_dropped_silently(tmp_path):
    page = PIL.Image.fromarray(CLOTH)
    page.save(tmp_path / "pages.tif", save_all=True, append_images=[page])
    with pytest.raises(InspectError, match="several pictures"):
        read_image(tmp_path / "pages.tif")


def test_folders_are_in_natural_order_without_strays(tmp_path):
    for name in "frame10.png", "Frame2.JPG", "frame1.png", "Thumbs.db", "._frame1.png", "notes.txt":
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["frame1.png", "Frame2.JPG", "frame10.png"]
