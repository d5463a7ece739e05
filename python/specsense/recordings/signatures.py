"""Identifies a file format from the first bytes, so that no header is read as samples."""

import re
import zlib
from pathlib import Path

PREFIX_BYTES = 512

WAV = "a WAV file"
FILE_META = "a GNU Radio File Meta Sink file"
SDRIQ = "an SDRangel .sdriq file"
NPY = "a NumPy .npy file"
MATLAB = "a MATLAB .mat file"
ZIP, TAR = "a ZIP archive", "a tar archive"
GZIP, XZ, BZIP2 = "a gzip file", "an xz file", "a bzip2 file"
SIGMF_COLLECTION = "a SigMF collection"

# Each pattern fixes about 32 bits or more, so that raw samples do not match by chance.
_PATTERNS = {
    WAV: rb"(RIFF|RF64|BW64)....WAVE",
    FILE_META: rb"[\x07\x09]\x07\x02\x00.(strt|bytes|rx_rate|rx_time|cplx|type|size|version)",
    NPY: rb"\x93NUMPY",
    MATLAB: rb"MATLAB \d\.\d MAT-file|[ -~]{4}.{120}(\x00[\x01\x02]IM|[\x01\x02]\x00MI)",
    ZIP: rb"PK(\x03\x04|\x05\x06)",
    TAR: rb".{257}ustar",
    GZIP: rb"\x1f\x8b\x08[\x00-\x1f]....[\x00\x02\x04]",
    XZ: rb"\xfd7zXZ\x00",
    BZIP2: rb"BZh[1-9]1AY&SY",
    SIGMF_COLLECTION: rb'(\xef\xbb\xbf)?\s*\{\s*"collection"\s*:',
    "a Zstandard file": rb"\x28\xb5\x2f\xfd",
    "an LZ4 file": rb"\x04\x22\x4d\x18",
    "a 7z archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "an HDF5 file": rb"\x89HDF\r\n\x1a\n",
    "a MIDAS BLUE file": rb"BLUE(EEEI|IEEE)",
    "a TDMS file": rb"TDSm....[\x68\x69]\x12\x00\x00",
    "a Rohde & Schwarz waveform file": rb"\{TYPE: ?SM[UQ]-",
    "a SatDump ZIQ file": rb"ZIQ_[\x00\x01]",
    "a packet capture": rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\n\r\r\n....\x4d\x3c\x2b\x1a",
    "a Python pickle": rb"\x80[\x04\x05]\x95....\x00{4}|\x80[\x02-\x05].{0,100}numpy\._?core",
    "an Octave file": rb"# Created by Octave|Octave-1-[LB]",
    "a big-endian WAV file": rb"RIFX....WAVE",
    "a Wave64 file": rb"riff\x2e\x91\xcf\x11",
    "a FLAC file": rb"fLaC[\x00\x80]\x00\x00\x22",
    "an Ogg file": rb"OggS\x00",
    "an AIFF file": rb"FORM....AIF[FC]",
    "a CAF file": rb"caff\x00\x01",
    "an AU file": rb"\.snd\x00\x00",
    "a PNG image": rb"\x89PNG\r\n",
    "a JSON file": rb'(\xef\xbb\xbf)?\s*\{\s*"[\w:]{4,}"\s*:',
    # Weak cu8 samples can be printable too, but are not digits.
    "a text file": rb"(\xef\xbb\xbf)?(?=[^\n,]*[\n,])(?=(\D*\d){32})[\t\r\n -~]{500}",
}


def _is_sdriq_header(prefix: bytes) -> bool:
    """The header has no magic number, but ends with the CRC-32 of its first 28 bytes."""
    return prefix[28:32] == zlib.crc32(prefix[:28]).to_bytes(4, "little")


def identify_prefix(prefix: bytes) -> str | None:
    """Return the format of a file that starts with `prefix`, as a noun phrase, or None for raw samples."""
    if _is_sdriq_header(prefix):
        return SDRIQ
    return next((name for name, pattern in _PATTERNS.items() if re.match(pattern, prefix, re.DOTALL)), None)


def identify_file(path: Path) -> str | None:
    if not path.is_file():  # reading from a pipe would consume its samples
        return None
    with path.open("rb") as file:
        return identify_prefix(file.read(PREFIX_BYTES))
