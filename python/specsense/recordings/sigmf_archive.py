"""SigMF archives: tar, compressed tar and ZIP.

The sigmf library is not used here, because it loads a compressed archive into memory.
"""

import bz2
import gzip
import hashlib
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import RecordingError
from .recording import Recording
from .sigmf_files import COLLECTION_SUFFIX, DATA_SUFFIX, META_SUFFIX, create_recording, parse_metadata
from .signatures import BZIP2, GZIP, PREFIX_BYTES, TAR, XZ, ZIP, identify_file, identify_prefix

_DECOMPRESSORS: dict[str | None, Callable[..., Any]] = {GZIP: gzip.open, XZ: lzma.open, BZIP2: bz2.open}
ARCHIVE_FORMATS = (ZIP, TAR, GZIP, XZ, BZIP2)
# zipfile raises RuntimeError for an encrypted member or an unknown compression method.
_READ_ERRORS = (
    tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError,
)  # fmt: skip
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class _Archive:
    sizes: dict[str, int]  # by member name
    open_member: Callable[[str], Any]
    is_verified: bool = False  # a checksum of the whole archive is correct


@contextmanager
def _open_archive(path: Path, file_format: str | None) -> Iterator[_Archive]:
    if file_format == ZIP:
        with zipfile.ZipFile(path) as zip_file:
            yield _Archive({info.filename: info.file_size for info in zip_file.infolist()}, zip_file.open)
        return
    is_compressed = file_format in _DECOMPRESSORS
    with _DECOMPRESSORS.get(file_format, open)(path, "rb") as file:
        if is_compressed and identify_prefix(file.read(PREFIX_BYTES)) != TAR:
            raise RecordingError(f"{path} is {file_format}, but not a SigMF archive; decompress it first")
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as tar_file:
            sizes = {member.name: member.size for member in tar_file if member.isfile()}
            while is_compressed and file.read(_CHUNK_BYTES):  # tarfile stops before the checksum
                pass
            yield _Archive(sizes, tar_file.extractfile, is_compressed)


@contextmanager
def _open_member(path: Path, file_format: str | None, name: str) -> Iterator[Any]:
    if file_format == ZIP:
        with zipfile.ZipFile(path) as zip_file, zip_file.open(name) as member:
            yield member
    else:
        with tarfile.open(path) as tar_file:
            # extractfile(name) would decompress the whole archive to list it.
            yield tar_file.extractfile(next(info for info in tar_file if info.name == name and info.isfile()))


def _select_members(path: Path, file_format: str | None, names: list[str]) -> tuple[str, str]:
    """Return the names of the metadata and the dataset."""
    by_lowercase = {name.lower(): name for name in names if "/._" not in f"/{name}"}  # macOS adds ._ files
    bases = [name.removesuffix(META_SUFFIX) for name in by_lowercase if name.endswith(META_SUFFIX)]
    if len(bases) == 1 and bases[0] + DATA_SUFFIX in by_lowercase:
        return by_lowercase[bases[0] + META_SUFFIX], by_lowercase[bases[0] + DATA_SUFFIX]
    if any(name.endswith(COLLECTION_SUFFIX) for name in by_lowercase):
        raise RecordingError(f"{path} contains a SigMF collection; extract it and pass one recording")
    if bases:
        raise RecordingError(
            f"{path} must contain exactly one recording with its data file; extract it and pass one"
        )
    raise RecordingError(
        f"{path} is {file_format or TAR} without a SigMF recording; extract it and pass the file of samples"
    )


def _verify_dataset(path: Path, member: Any, expected_sha512: Any) -> None:
    """Read to the end, where zipfile checks the CRC-32."""
    digest = hashlib.sha512()
    while chunk := member.read(_CHUNK_BYTES):
        digest.update(chunk if expected_sha512 else b"")
    if expected_sha512 and digest.hexdigest() != str(expected_sha512).lower():
        raise RecordingError(f"{path} is corrupt: its dataset does not match core:sha512")


def open_archive_recording(path: Path, format: str | None) -> Recording:
    file_format = identify_file(path)
    try:
        with _open_archive(path, file_format) as archive:
            meta_name, data_name = _select_members(path, file_format, list(archive.sizes))
            metadata = parse_metadata(archive.open_member(meta_name).read(), path)
            sha512 = metadata["global"].get("core:sha512")
            if not archive.is_verified and (sha512 or file_format == ZIP):
                _verify_dataset(path, archive.open_member(data_name), sha512)
    except (*_READ_ERRORS, UnicodeError) as error:
        raise RecordingError(f"{path} is truncated, corrupt, or not a SigMF archive: {error}") from None
    recording = create_recording(path, archive.sizes[data_name], metadata, format)
    recording.member, recording.open_view = data_name, partial(_open_member, path, file_format, data_name)
    return recording
