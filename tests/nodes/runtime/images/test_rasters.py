"""Images beyond bytes in grey or colour: deep, signed and float values, many bands, and HEIC."""

import base64
import sys
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from gradwire.app import api
from gradwire.nodes.data import describe, prepare, read_samples
from gradwire.nodes.data.sources.image_options import ImageOptions
from gradwire.nodes.library.sources import Images
from gradwire.nodes.runtime.images.decoding import Form, decode, form_of, thumbnail, try_decode
from gradwire.nodes.runtime.images.in_memory import read_pictures
from gradwire.nodes.runtime.inputs.images import Pixels
from support.samples import everything, write_csv, write_image

HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAchtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAADRpbG9jAAAA"
    "AERAAAIAAQAAAAAB7AABAAAAAAAAAI4AAgAAAAACegABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZl"
    "AgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAABB2lwcnAAAADmaXBjbwAAAHZodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH/"
    "/wNwAAADAJAAAAMAAAMAHroCQGEAAQAqQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkAAAATY29s"
    "cm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBpeGkAAAAA"
    "AwgICAAAAAlpcm90AwAAABlpcG1hAAAAAAAAAAEAAQaBAgMFhIYAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAALptZGF0AAAAiigBrw7gV4YD"
    "k6/4BWv//wFo5D+xfaMFP/nVV2n+3Tp//9aHixdU1sOW5V3Bcr487BHTGGW16jKkTsHALDFw6U9BBy/Tvce9Td2O9+7PYT2WTJr01LPDnSluIL1Q"
    "5ChoYiHsJ86P0vfLV/K6n49rU94zQX33DvWa0V/vmCCu/ef8q3i1iEOfe9A8sAAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)
"""64×32 pixels, red on the left and blue on the right, and marked to be turned a quarter clockwise."""
DEEP_HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWl4AAAAAG1pZjFoZWl4bWlhZgAAAX1tZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9jAAAA"
    "AERAAAEAAQAAAAABoQABAAAAAAAAAE0AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAA/WlwcnAAAADd"
    "aXBjbwAAAHZodmNDAQQIAAAAnDgAAAAA//AA/P/6+gAADwNgAAEAF0ABDAH//wQIAAADAJw4AAADAAD/ugJAYQABAClCAQEECAAAAwCcOAAAAwAA"
    "/5AEECCbLdXJTXNwENBgQAAABkAAAAMAQmIAAQAIRAHBcDBgkSAAAAATY29scm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xh"
    "cAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBpeGkAAAAAAwoKCgAAABhpcG1hAAAAAAAAAAEAAQWBAgMFhAAAAFVtZGF0AAAA"
    "SSgBrwW4H3mAZv//OQOc5znbKUpSlNemqyZhLIyIATn/AAADAnzYRw1EiCVvZ9ADSAAAG8GqaT1PwAAASv8wpFM86AAi4g+JZZo="
)
"""64×32 pixels of 10 bits, in four upright stripes with the greys 500 to 503."""


def values(dtype, low, high, bands, count=6):
    return np.random.default_rng(0).uniform(low, high, (count, 16, 20, bands)).astype(dtype)


def interleaved(path, image, **options):
    layout = {"planarconfig": "contig"} if image.shape[2] > 1 else {}
    tifffile.imwrite(path, image.squeeze(), photometric="minisblack", metadata=None, **layout, **options)


def planes(path, image):
    tifffile.imwrite(path, np.moveaxis(image, -1, 0), photometric="minisblack", planarconfig="separate", metadata=None)


def pages(path, image):
    first, *others = map(Image.fromarray, np.moveaxis(image, -1, 0))
    first.save(path, save_all=True, append_images=others)


def plain(path, image, **options):
    tifffile.imwrite(path, image.squeeze(), **options)


def png(path, image):
    Path(path).write_bytes(imagecodecs.png_encode(image))


def write_set(images, write=plain, folder="set"):
    for number, image in enumerate(images):
        path = Path(folder, "ab"[2 * number // len(images)], f"{number}.tif")
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, image)
    return Images(path=str(Path(folder).absolute())).source()


def decoded(step, samples):
    return everything(samples)["images"] * step.scale + step.mean


KINDS = {
    "signed": (values("int16", -1000, -500, 1), plain),
    "signed bytes": (values("int8", -100, 100, 1), plain),
    "32 bits": (values("uint32", 1e5, 4e9, 1), plain),
    "float": (values("float32", -3, 900, 1), lambda *given: plain(*given, compression="lzw", predictor=True)),
    "double": (values("float64", 0, 1, 3), lambda *given: plain(*given, photometric="rgb", byteorder=">")),
    "16-bit colour": (values("uint16", 1000, 1200, 3), lambda *given: plain(*given, compression="lzw")),
    "16-bit PNG": (values("uint16", 1000, 1200, 3), png),
    "two bands": (values("float32", -30, 0, 2), interleaved),
    "bytes in five bands": (values("uint8", 0, 255, 5), interleaved),
    "infrared marked as alpha": (values("uint16", 100, 9000, 4), plain),
    "bytes of infrared marked as alpha": (values("uint8", 10, 200, 4), plain),
    "tiles": (values("uint16", 0, 9000, 13), lambda *given: interleaved(*given, tile=(16, 16), bigtiff=True)),
    "planes": (values("int16", -9, 9000, 13), planes),
    "pages": (values("uint16", 0, 9000, 5), pages),
    "bands last": (values("uint16", 0, 9000, 6), plain),
    "bands first": (
        values("uint8", 0, 255, 6),
        lambda path, image: plain(path, image.transpose(2, 0, 1)),
    ),
}


@pytest.mark.parametrize(("images", "write"), KINDS.values(), ids=KINDS)
def test_values_are_kept_in_training_and_in_prediction(images, write):
    data = prepare(write_set(images, write))
    step, tolerance = data.schema.inputs[0].pixels, 1e-5 * np.abs(images.astype(float)).max()
    assert step.shape == images.shape[1:]
    trained = np.concatenate([decoded(step, data.train), decoded(step, data.validation)])
    np.testing.assert_allclose(np.sort(trained, axis=0), np.sort(images, axis=0), rtol=0, atol=tolerance)
    new = read_samples(Path("set").absolute(), data.schema)
    np.testing.assert_allclose(decoded(step, new.samples), images, rtol=0, atol=tolerance)
    assert thumbnail(Path("set/a/0.tif"), 10).shape == (8, 10, 3)


def test_a_dark_float_image_is_on_the_scale_of_the_others():
    images = values("float32", 0, 40, 1)
    images[0] /= 100
    step = prepare(write_set(images)).schema.inputs[0].pixels
    np.testing.assert_array_equal(decode(Path("set/a/0.tif"), form_of(step)), images[0])


def test_bytes_among_fractions_become_fractions():
    source = write_set(values("float32", 0, 1, 1))
    write_image("set/a/bytes.png", np.full((16, 20), 51, np.uint8))
    form = form_of(prepare(source).schema.inputs[0].pixels)
    np.testing.assert_allclose(decode(Path("set/a/bytes.png"), form), 0.2, rtol=1e-6)


def test_missing_values_become_zero():
    image = np.array([[[np.nan], [-9999], [-3.4e38], [-5]]] * 2, np.float32)
    plain("x.tif", image, extratags=[(42113, "s", 0, "-9999")])
    assert decode(Path("x.tif"), Form((2, 4, 1), "stretch", "float32", 255.0))[0].ravel().tolist() == [0, 0, 0, -5]


def test_true_alpha_is_laid_on_white():
    images = values("uint16", 0, 9000, 4)
    images[..., 3], images[:, 0, 0, 3] = 65535, 0
    pixels = decode(Path("set/a/0.tif"), form_of(prepare(write_set(images)).schema.inputs[0].pixels))
    assert pixels[0, 0].tolist() == [65535] * 3
    np.testing.assert_array_equal(pixels[1:], images[0, 1:, :, :3])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_image_is_turned_as_one_of_bytes(orientation):
    image, exif = values("uint8", 0, 255, 3)[0], Image.Exif()
    exif[274] = orientation
    write_image("bytes.png", image, exif=exif)
    plain("deep.tif", image.astype(np.uint16) * 257, extratags=[(274, "H", 1, orientation)])
    form = Form((20, 16, 3) if orientation > 4 else (16, 20, 3), "crop", "uint8", 255.0)
    np.testing.assert_array_equal(decode(Path("deep.tif"), form), decode(Path("bytes.png"), form))


def test_of_documents_with_any_number_of_pages_the_first_is_read():
    source = write_set([values("uint8", 0, 255, count)[0] for count in (2, 2, 2, 3, 1, 2)], pages)
    report = describe(source)
    assert (report.schema.inputs[0].shape, report.preview.skipped) == ((16, 20, 1), [])


def test_a_file_that_would_lose_values_is_skipped_with_the_reason():
    source = write_set(values("uint16", 0, 9000, 6))
    write_image("set/a/preview.png", np.zeros((16, 20, 3), np.uint8))
    assert describe(source).preview.skipped == [("a/preview.png", "it has 3 bands, but the network takes 6")]
    plain("signed.tif", np.array([[-7, 3]] * 2, np.int16))
    why = try_decode(Path("signed.tif"), Form((2, 2, 1), "stretch", "uint8", 255.0))[1]
    assert why == "its values run from -7 to 3, but the network takes 0 to 255"


def test_new_files_on_another_scale_get_a_notice():
    schema = prepare(write_set(values("float32", 0, 1, 1))).schema
    write_set(values("float32", 0, 3000, 1), folder="new")
    assert "If they were scaled differently" in " ".join(read_samples(Path("new").absolute(), schema).notices)


def test_arrays_of_many_bands_are_resized_as_files_are():
    images = values("int16", -9, 9000, 6)
    step = replace(prepare(write_set(images)).schema.inputs[0].pixels, shape=(8, 10, 6))
    stacks = [read_pictures([given], step).columns["image"].read() for given in (images[0], "set/a/0.tif")]
    np.testing.assert_array_equal(*stacks)


def test_a_step_without_a_type_reads_what_pillow_gives():
    """Models were stored so, and must see their images as they did in training."""
    plain("colour.tif", np.full((2, 2, 3), 1000, np.uint16))
    plain("signed.tif", np.full((2, 2), -5, np.int16))
    plain("float.tif", np.full((2, 2), 0.2, np.float32))
    step = Pixels(column="image", shape=(2, 2, 3), mean=0.0, scale=1.0, white=65535.0)
    found = [decode(Path(f"{name}.tif"), form_of(step))[0, 0, 0] for name in ("colour", "signed", "float")]
    assert found == [3 * 257, 0, 13107]


def test_heic_of_ten_bits_keeps_the_greys_that_eight_would_merge():
    Path("deep.heic").write_bytes(DEEP_HEIC)
    form = ImageOptions().form_for([Path("deep.heic")])
    assert (form.shape, form.dtype) == ((32, 64, 3), "uint16")
    assert (decode(Path("deep.heic"), form)[0, 8::16, 0] // 64).tolist() == [500, 501, 502, 503]
    assert decode(Path("deep.heic"), Form((4, 4, 3), "stretch", "uint8", 255.0)).max() == 125


def test_heic_is_read_upright():
    Path("photo.HEIC").write_bytes(HEIC)
    pixels = thumbnail(Path("photo.HEIC"), 64).astype(int)
    assert pixels.shape == (64, 32, 3)
    np.testing.assert_allclose(pixels[[4, -4], 16], [[255, 0, 0], [0, 0, 255]], atol=8)
    assert Pixels.is_file("photo.HEIC")


def test_only_the_files_that_need_a_library_miss_it(monkeypatch):
    plain("bytes.tif", np.zeros((2, 2, 3), np.uint8))
    plain("grey.tif", np.zeros((2, 2), np.uint16))
    plain("colour.tif", np.zeros((2, 2, 3), np.uint16))
    Path("photo.heic").write_bytes(HEIC)
    for name in ("tifffile", "imagecodecs", "pi_heif"):
        monkeypatch.setitem(sys.modules, name, None)
    form = Form((2, 2, 3), "stretch", "uint16", 65535.0)
    assert [try_decode(Path(name), form)[1] for name in ("bytes.tif", "grey.tif", "colour.tif", "photo.heic")] == [
        "",
        "",
        "reading it needs a library (pip install tifffile)",
        "reading it needs a library (pip install pi-heif)",
    ]


@pytest.mark.slow
def test_a_table_of_many_band_images_trains_predicts_and_exports():
    images = values("int16", -900, -800, 5, count=24)
    images[12:, ..., 4] += 90
    write_set(images)
    rows = [(f"set/{'ab'[number // 12]}/{number}.tif", "ab"[number // 12]) for number in range(24)]
    api.train(api.new(data=write_csv("list.csv", "file,label", rows)), output="bands.gwmodel", device="numpy", epochs=8)
    assert api.evaluate("bands.gwmodel", "list.csv", device="numpy")["accuracy"] == 1
    for kind, path in (("numpy", "predictor"), ("onnx", "bands.onnx")):
        assert api.export("bands.gwmodel", kind, path)["max_difference"] < 1e-4


def test_an_array_may_have_its_many_bands_first():
    images = values(np.float32, 250, 300, 5)
    step = prepare(write_set(images, interleaved)).schema.file_step
    first, last = (read_pictures(np.moveaxis(np.stack(images), -1, axis), step) for axis in (1, -1))
    assert np.array_equal(first.columns[step.column].pixels, last.columns[step.column].pixels)
