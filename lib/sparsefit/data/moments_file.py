"""The moments file: a versioned ``.npz`` archive of plain arrays, with no pickle."""

import json
import os
import uuid
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparsefit.data.categories import Category

FORMAT = "sparsefit-moments"

# Each numeric entry, with its number of axes. Every axis has length p.
_AXES = {"n": 0, "x_mean": 1, "y_mean": 0, "xx": 2, "xy": 1, "yy": 0, "n_obs": 0}

# A release that ignores these still reads the same moments, so they need no new version.
_OPTIONAL = ("categories", "is_summary", "mismatch")


def write_moments(path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
    """Write ``fields`` to exactly ``path``, which holds the old file or the new, never a part."""
    entries: dict[str, Any] = {key: np.asarray(fields[key], dtype="<f8") for key in _AXES}
    # The oldest version that holds the content, so that older releases can read what they may.
    version = 1 if entries["n_obs"] == entries["n"] else 2
    if version == 1:
        del entries["n_obs"]
    if (names := fields["names"]) is not None:
        entries["names"] = np.array([str(name) for name in names])
        if not all(isinstance(name, str) for name in names):
            entries["labels"] = json.dumps(list(names), default=_plain)
    if categories := fields.get("categories"):
        entries["categories"] = json.dumps(categories, default=_plain)
    if fields.get("is_summary"):
        entries["mismatch"] = np.float64(fields["mismatch"])
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: the folder {path.parent} does not exist.")
    # A rename is atomic only within one file system, so the draft lies beside its destination.
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            np.savez(file, format=FORMAT, version=version, **entries)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)


def read_moments(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the fields of a moments file; raise ``ValueError`` if it is damaged or foreign."""
    with open(path, "rb") as file:
        try:
            entries = _unpack(file)
            return check_fields(entries | {"names": _names(entries)} | _optional(entries))
        except Exception as error:  # zipfile and NumPy's parser raise a dozen kinds on bad bytes.
            raise ValueError(f"Cannot load {path} as moments: {error}") from error


def _unpack(file: IO[bytes]) -> dict[str, np.ndarray]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is truncated, or is not an .npz archive.")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if str(archive.get("format")) != FORMAT:
            raise ValueError("it is an archive that Moments.save did not write.")
        if (version := str(archive.get("version"))) not in ("1", "2"):
            raise ValueError(
                f"it has format version {version}, and this sparsefit reads versions 1 and 2. "
                "Upgrade sparsefit."
            )
        # NumPy stops reading at the end of an array, and so may never reach its checksum.
        if damaged := zipfile.ZipFile(file).testzip():
            raise ValueError(f"{damaged} is damaged, or fails its CRC checksum.")
        if any(entry.comment for entry in zipfile.ZipFile(file).infolist()):
            raise ValueError("its table of contents is damaged.")  # A comment hides later entries.
        entries = {key: np.asarray(archive[key]) for key in archive}
    if version == "1" and "n" in entries:
        entries["n_obs"] = entries["n"]
    return entries


def _names(entries: dict[str, np.ndarray]) -> Any:
    shape = np.shape(entries.get("x_mean", 0.0))
    if "names" not in entries:
        for key, entry in entries.items():
            if entry.dtype.kind == "U" and entry.ndim == 1 and entry.shape == shape:
                raise ValueError(f"it lacks names, and has text under {key!r} instead.")
        return None
    if entries["names"].dtype.kind != "U" or entries["names"].shape != shape:
        raise ValueError(f"names must hold {np.prod(shape):g} strings.")
    if "labels" not in entries:
        return entries["names"].tolist()
    return _from_json(entries["labels"])


def _optional(entries: dict[str, np.ndarray]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if "categories" in entries:
        fields["categories"] = tuple(Category(*row) for row in _from_json(entries["categories"]))
    if "mismatch" in entries:
        fields |= {"is_summary": True, "mismatch": float(entries["mismatch"])}
    return fields


def _from_json(text: Any) -> Any:
    def frozen(item: Any) -> Any:
        return tuple(map(frozen, item)) if isinstance(item, list) else item

    return frozen(json.loads(str(text)))


def check_fields(entries: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Moments`, from a file or from a user, each in its proper form."""
    if missing := [key for key in _AXES if key not in entries]:
        raise ValueError(f"it lacks {', '.join(missing)}.")
    p, names = np.size(entries["x_mean"]), entries["names"]
    fields: dict[str, Any] = {"names": None if names is None else np.fromiter(names, object)}
    for key, axes in _AXES.items():
        entry = np.asarray(entries[key])
        if entry.shape != (p,) * axes:
            raise ValueError(f"{key} has shape {entry.shape}, but should have {(p,) * axes}.")
        if entry.dtype.kind not in "fiu" or not np.isfinite(entry).all():
            raise ValueError(f"{key} must hold finite numbers.")
        fields[key] = np.ascontiguousarray(entry, dtype=float) if axes else float(entry)
    if min(fields["n"], fields["n_obs"]) <= 0:
        raise ValueError(f"n must be positive, but is {min(fields['n'], fields['n_obs'])}.")
    xx = fields["xx"]
    if fields["yy"] < 0 or (xx.diagonal() < 0).any():
        raise ValueError("a sum of squares is negative.")
    lengths = np.sqrt(xx.diagonal())
    if (np.abs(xx - xx.T) > 1e-6 * lengths * lengths[:, None])[lengths > 0].any():
        raise ValueError("xx is not symmetric. It needs both of its triangles.")
    if names is not None and not len(set(names)) == len(names) == p:
        raise ValueError(f"names must hold {p} names, none of them repeated.")
    for category in entries.get("categories", ()):
        if names is None or list(names[category.terms]) != category.term_names:
            raise ValueError(f"names does not list the levels of the category {category.name!r}.")
    if not 0 <= entries.get("mismatch", 0.0) <= fields["yy"]:
        raise ValueError("mismatch must lie between 0 and yy.")
    return fields | {key: entries[key] for key in _OPTIONAL if key in entries}
