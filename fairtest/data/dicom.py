"""A DICOM file's pixels, through the display steps of the standard (PS3.3, C.11)."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import missing_extra
from fairtest.data.pixels import UnreadableImageError, refuse_size, scaled


def is_dicom(file: BinaryIO) -> bool:
    start = file.read(132)
    file.seek(0)
    # Old files have no preamble, and open with a tag of group 2 or 8.
    return start[128:] == b"DICM" or start[:2] in (b"\x02\x00", b"\x08\x00")


def declares_burned_in_text(file: BinaryIO) -> bool:
    if not is_dicom(file):
        return False
    said = _scan(file, stop_before_pixels=True).get("BurnedInAnnotation")
    return str(said).strip().upper() == "YES"


def has_tables(file: BinaryIO) -> bool:
    """Whether a look-up table or a colour profile decides how it is shown."""
    scan = _scan(file, stop_before_pixels=True)
    return bool(_profile(scan) or _of_frame(scan, "FrameVOILUTSequence").get("VOILUTSequence"))


def _profile(scan: Any) -> bytes | None:
    """C.11.15. A microscope gives it for each optical path."""
    path = (scan.get("OpticalPathSequence") or [scan])[0]
    return bytes(path.get("ICCProfile") or scan.get("ICCProfile") or b"") or None


def _scan(file: BinaryIO, *, stop_before_pixels: bool = False) -> Any:
    try:
        import pydicom
    except ImportError:
        raise missing_extra("Reading DICOM", "dicom") from None
    return pydicom.dcmread(file, force=True, stop_before_pixels=stop_before_pixels)


def read_dicom(file: BinaryIO) -> tuple[NDArray[np.uint8], bytes | None]:
    """The pixels, and their ICC profile if they have one."""
    scan = _scan(file)
    return _shown(scan), _profile(scan)


def _shown(scan: Any) -> NDArray[np.uint8]:
    from pydicom.pixels.processing import apply_color_lut

    if "Rows" not in scan:
        raise UnreadableImageError("the DICOM file holds no image")
    if int(scan.get("NumberOfFrames") or 1) > 1:
        raise UnreadableImageError("the file holds several frames, and a row takes one")
    refuse_size(scan.Columns, scan.Rows)
    pixels = _decoded(scan)
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, scan)[..., :3]
        return scaled(colours, 0, 255 if colours.max() < 256 else 65535)
    if pixels.ndim == 3:
        return scaled(pixels, 0, 2**scan.BitsStored - 1)
    grey = _windowed(scan, pixels)
    # Where a file has both, they state the same inversion.
    inverse = scan.get("PresentationLUTShape") == "INVERSE"
    return 255 - grey if inverse or scan.PhotometricInterpretation == "MONOCHROME1" else grey


def _decoded(scan: Any) -> NDArray[Any]:
    from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

    if not scan.file_meta.get("TransferSyntaxUID"):
        implicit = scan.original_encoding[0]
        scan.file_meta.TransferSyntaxUID = (
            ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        )
    try:
        return np.asarray(scan.pixel_array)
    except RuntimeError:
        raise UnreadableImageError(
            "no installed decoder reads the DICOM file's compression (try `pip install "
            "pylibjpeg pylibjpeg-libjpeg pylibjpeg-openjpeg`), or the file is damaged"
        ) from None


def _windowed(scan: Any, stored: NDArray[Any]) -> NDArray[np.uint8]:
    """By the file's first look-up table or window, else from the least value to the greatest."""
    from pydicom.pixels.processing import apply_modality_lut

    values = apply_modality_lut(stored, _of_frame(scan, "PixelValueTransformationSequence"))
    display = _of_frame(scan, "FrameVOILUTSequence")
    if display.get("VOILUTSequence"):
        return _looked_up(values, display.VOILUTSequence[0], scan)
    centre, width = _first(display, "WindowCenter"), _first(display, "WindowWidth")
    if centre is None or not width:
        padding = _is_padding(scan, stored)
        shown = values if padding.all() else values[~padding]
        return scaled(values, float(shown.min()), float(shown.max()))
    function = display.get("VOILUTFunction")
    if function == "SIGMOID":
        return scaled(np.tanh(2 * (values - centre) / width), -1, 1)
    black = centre - width / 2
    return scaled(values, black, black + (width if function == "LINEAR_EXACT" else width - 1))


def _of_frame(scan: Any, macro: str) -> Any:
    """Where a step's attributes are: in an enhanced file, in its functional groups (C.7.6.16)."""
    for groups in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if scan.get(groups) and scan.get(groups)[0].get(macro):
            return scan.get(groups)[0].get(macro)[0]
    return scan


def _looked_up(values: NDArray[Any], table: Any, scan: Any) -> NDArray[np.uint8]:
    """C.11.2.1.1. pydicom indexes a table of 8-bit entries with 8 bits, which wraps."""
    count, first, bits = table.LUTDescriptor
    count, entries = count % 2**16 or 2**16, table.LUTData
    least, most = _possible_values(scan)
    # The table's first input is signed if a value can be negative. Implicit VR does not say so,
    # and pydicom goes by the stored values' sign, as do the files that it has converted.
    if scan.original_encoding[0] or not least - count < first <= most:
        first = (first + 2**15) % 2**16 - 2**15 if least < 0 else first % 2**16
    if isinstance(entries, bytes):
        words = "<u2" if scan.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        entries = np.frombuffer(entries, words if len(entries) >= 2 * count else np.uint8)
    places = np.clip(np.rint(values).astype(np.int64) - first, 0, count - 1)
    return scaled(np.ravel(entries)[places], 0, 2**bits - 1)


def _possible_values(scan: Any) -> tuple[float, float]:
    """The least and the greatest that the modality step can give."""
    step = _of_frame(scan, "PixelValueTransformationSequence")
    if step.get("ModalityLUTSequence"):
        return 0, 2**16 - 1
    stored = np.array([0, 2**scan.BitsStored - 1]) - scan.PixelRepresentation * 2 ** (
        scan.BitsStored - 1
    )
    ends = stored * (_first(step, "RescaleSlope") or 1) + (_first(step, "RescaleIntercept") or 0)
    return float(ends.min()), float(ends.max())


def _is_padding(scan: Any, stored: NDArray[Any]) -> NDArray[np.bool_]:
    """C.7.5.1.1.2: one stored value, or the range from it to the limit."""
    value, limit = _first(scan, "PixelPaddingValue"), _first(scan, "PixelPaddingRangeLimit")
    if value is None:
        return np.zeros(stored.shape, dtype=bool)
    low, high = sorted([value, value if limit is None else limit])
    return (low <= stored) & (stored <= high)


def _first(scan: Any, keyword: str) -> float | None:
    if keyword not in scan or scan[keyword].is_empty:
        return None
    return float(np.ravel(scan[keyword].value)[0])
