"""DICOM that is not one tidy series: several passes, careless headers, newer compression."""

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from facemark.errors import FacemarkError
from facemark.formats.scans.scan_files import checksummed_files
from facemark.formats.scans.table import NoVoxelSizeError, list_series, read_scan
from tests.formats.scans.phantoms import datasets, distance_from, head, save, scan_of

HEIGHTS = np.arange(-21, 22, 3.0)
FIRST = scan_of(heights=HEIGHTS)
MOVED = scan_of(lambda points: head(points - [4, 0, 0]), heights=HEIGHTS + 1.5)
DIMMER = scan_of(lambda points: head(points).clip(max=600), heights=HEIGHTS)
STILL = scan_of(heights=HEIGHTS + 1.5)


def setting(keyword, *values):
    return lambda image, which, place: setattr(image, keyword, values[which])


def private(image, which, place):
    image.add_new(0x00431001, "LO", f"tube {which}")
    image.InstanceNumber = 2 * place + (which + place) % 2


TAGS = {
    "energy": setting("KVP", 80, 140),
    "kernel": setting("ConvolutionKernel", "H30", "H70"),
    "type": setting("ImageType", ["ORIGINAL", "LOW"], ["ORIGINAL", "HIGH"]),
    "time of each pass": setting("AcquisitionTime", "100000", "100500"),
    "time of each slice": lambda image, which, place: setattr(
        image, "AcquisitionTime", f"10{which}0{abs(30 * which - place):02}"
    ),
    "numbering": lambda image, which, place: setattr(image, "InstanceNumber", 99 * which + place),
}
CASES = [(tag, second) for tag in TAGS.values() for second in (STILL, DIMMER)]
CASES += [(private, DIMMER), (private, MOVED), (lambda *_: None, MOVED)]


@pytest.mark.parametrize(("tag", "second"), CASES)
def test_passes_are_parted_and_offered(tag, second, tmp_path):
    passes = [datasets(volume, SeriesInstanceUID="1.2") for volume in (FIRST, second)]
    for which, series in enumerate(passes):
        for place, image in enumerate(series):
            image.InstanceNumber = 2 * place + which
            tag(image, which, place)
    scan = read_scan(save(passes[0] + passes[1], tmp_path))
    assert np.array_equal(scan.volume.values, FIRST.values)
    assert "choose series 2/2." in scan.notes[1]
    assert [series.uid for series in list_series(tmp_path)] == ["1.2", "1.2/2"]
    assert np.array_equal(read_scan(tmp_path, series="2/2").volume.values, second.values)


def test_blocks_of_one_pass_are_joined_without_their_overlap(tmp_path):
    base = datasets(FIRST, SeriesInstanceUID="1.2", AcquisitionNumber=1, KVP=140)[:8]
    vault = datasets(STILL, SeriesInstanceUID="1.2", AcquisitionNumber=2, KVP=120)[5:]
    assert len(list_series(save(base + vault, tmp_path))) == 1
    assert read_scan(tmp_path).volume.gaps.tolist() == [3] * 7 + [1.5] + [3] * 7


def test_what_varies_along_one_pass_does_not_part_it(tmp_path):
    series = datasets(FIRST)
    for place, image in enumerate(series):
        image.KVP = 140 if 5 < place < 10 else 120
        image.AcquisitionNumber, image.XRayTubeCurrent = 9 - place // 4, 100 + place % 2
        image.InstanceNumber = place * 7 % 15
    assert np.array_equal(read_scan(save(series, tmp_path)).volume.values, FIRST.values)


def test_a_series_uid_for_each_slice(tmp_path):
    series = datasets(FIRST)
    for image in series:
        image.SeriesInstanceUID = uid.generate_uid()
    for path in (save(series, tmp_path), tmp_path / "I3.dcm"):
        assert np.array_equal(read_scan(path).volume.values, FIRST.values)
        assert len(checksummed_files(path)) == len(series)


def many_frames(**attributes):
    image = datasets(FIRST, **attributes)[0]
    image.set_pixel_data(FIRST.values + np.int16(1024), "MONOCHROME2", 16)
    return [image]


@pytest.mark.parametrize(
    ("attributes", "frame"),
    [
        ({"SpacingBetweenSlices": 3, "SliceThickness": 4}, None),
        ({"SliceThickness": 3}, None),
        ({"GridFrameOffsetVector": list(HEIGHTS + 21)}, "LPS"),
    ],
)
def test_cone_beam_in_one_file(attributes, frame, tmp_path):
    scan = read_scan(save(many_frames(**attributes), tmp_path) / "I0.dcm")
    assert distance_from(scan.surface) < 1.5
    assert (scan.frame, scan.sides_unknown) == (frame, not frame)


def test_slices_without_geometry_need_a_voxel_size(tmp_path):
    series = datasets(FIRST)
    for number, image in enumerate(series):
        del image.ImagePositionPatient, image.ImageOrientationPatient, image.PixelSpacing
        image.InstanceNumber = number + 1
    for folder in (save(series, tmp_path / "a"), save(many_frames(), tmp_path / "b")):
        with pytest.raises(NoVoxelSizeError):
            read_scan(folder)
        scan = read_scan(folder, voxel_size=(1, 1.25, 3))
        assert np.array_equal(scan.volume.values, FIRST.values)
        assert scan.sides_unknown and scan.volume.spacing.tolist() == [3, 1.25, 1]
    save(datasets(FIRST), tmp_path / "a" / "real")
    assert len(list_series(tmp_path / "a")) == 1


def packed(syntax, encode, folder):
    series = datasets(FIRST)
    for image in series:
        pixels = image.pixel_array.astype(np.uint16)
        image.set_pixel_data(pixels, "MONOCHROME2", 12)
        image.PixelData = encapsulate([encode(pixels)])
        image["PixelData"].VR = "OB"
        image.file_meta.TransferSyntaxUID = syntax
    return save(series, folder)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.HTJ2KLossless, lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True)),
        (uid.JPEGExtended12Bit, lambda px: imagecodecs.jpeg8_encode(px, 100, bitspersample=12)),
    ],
)
def test_newer_and_older_compression(syntax, encode, tmp_path):
    assert abs(read_scan(packed(syntax, encode, tmp_path)).volume.values - FIRST.values).max() < 3


def test_a_syntax_without_a_decoder_is_named(tmp_path):
    with pytest.raises(FacemarkError, match="compressed as MPEG2 Main Profile"):
        read_scan(packed(uid.MPEG2MPML, lambda pixels: b"video!", tmp_path))
