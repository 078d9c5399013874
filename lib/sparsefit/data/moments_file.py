"""The moments file: a versioned ``.npz`` archive of plain arrays, with no pickle."""

import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

FORMAT = "sparsefit-moments"
VERSION = 1

# Each numeric entry, with its number of axes. Every axis has length p.
_AXES = {"n": 0, "x_mean": 1, "y_mean": 0, "xx": 2, "xy": 1, "yy": 0}
# What zipfile and numpy raise on an archive that is cut short or altered.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def write_moments(path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
    """Write ``fields`` to exactly ``path``, which holds the old file or the new, never a part."""
    entries: dict[str, Any] = {key: np.asarray(fields[key], dtype="<f8") for key in _AXES}
    if fields["names"] is not None:
        entries["names"] = np.asarray(fields["names"], dtype=str)
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: the folder {path.parent} does not exist.")
    # A rename is atomic only within one file system, so the draft lies beside its destination.
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            np.savez(file, format=FORMAT, version=VERSION, **entries)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_moments(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the fields of a moments file; raise ``ValueError`` if it is damaged or foreign."""
    with open(path, "rb") as file:
        try:
            entries = _unpack(file)
            fields = _numbers(entries)
            _check_sums(fields)
            return fields | {"names": _names(entries, len(fields["xy"]))}
        except _DAMAGE as error:
            raise ValueError(f"Cannot load {path} as moments: {error}") from error


def _unpack(file: IO[bytes]) -> dict[str, np.ndarray]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is truncated, or is not an .npz archive.")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if str(archive.get("format")) != FORMAT:
            raise ValueError("it is an archive that Moments.save did not write.")
        version = str(archive.get("version"))
        if version != str(VERSION):
            raise ValueError(
                f"it has format version {version}, and this sparsefit reads version {VERSION}. "
                "Upgrade sparsefit."
            )
        return {key: np.asarray(archive[key]) for key in [*_AXES, "names"] if key in archive}


def _numbers(entries: dict[str, np.ndarray]) -> dict[str, Any]:
    if missing := [key for key in _AXES if key not in entries]:
        raise ValueError(f"it lacks {', '.join(missing)}.")
    p = entries["x_mean"].size
    fields: dict[str, Any] = {}
    for key, axes in _AXES.items():
        entry = entries[key]
        if entry.shape != (p,) * axes:
            raise ValueError(f"{key} has shape {entry.shape}, but should have {(p,) * axes}.")
        if entry.dtype.kind not in "fiu" or not np.isfinite(entry).all():
            raise ValueError(f"{key} must hold finite numbers.")
        fields[key] = np.ascontiguousarray(entry, dtype=float) if axes else float(entry)
    return fields


def _check_sums(fields: dict[str, Any]) -> None:
    if fields["n"] <= 0:
        raise ValueError(f"n must be positive, but is {fields['n']}.")
    if fields["yy"] < 0 or (fields["xx"].diagonal() < 0).any():
        raise ValueError("a sum of squares is negative.")


def _names(entries: dict[str, np.ndarray], p: int) -> np.ndarray | None:
    if "names" not in entries:
        return None
    names = entries["names"]
    if names.dtype.kind != "U" or names.shape != (p,):
        raise ValueError(f"names must hold {p} strings.")
    return names.astype(object)
