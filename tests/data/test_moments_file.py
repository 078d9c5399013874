import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

import sparsefit as sf
from sparsefit.data.moments_file import read_moments, write_moments

VERSION_1 = Path(__file__).parent / "moments-v1.npz"


@pytest.fixture
def fields():
    """The moments of the rows (1, 0; 1), (2, 4; 2) and (6, 2; 6), worked by hand."""
    return {
        "n": 3.0,
        "x_mean": np.array([3.0, 2.0]),
        "y_mean": 3.0,
        "xx": np.array([[14.0, 2.0], [2.0, 8.0]]),
        "xy": np.array([14.0, 2.0]),
        "yy": 14.0,
        "n_obs": 3.0,
        "names": np.array(["price in $", "面積"], dtype=object),
    }


def test_the_stored_version_1_file_still_loads(fields):
    assert_equal(read_moments(VERSION_1), fields)


@pytest.mark.parametrize("named", [True, False])
def test_round_trip_is_exact_and_uses_the_given_name(tmp_path, fields, named):
    fields |= {"xy": fields["xy"] / 3, "names": fields["names"] if named else None}
    write_moments(str(tmp_path / "site.moments"), fields)
    assert os.listdir(tmp_path) == ["site.moments"]
    assert_equal(read_moments(tmp_path / "site.moments"), fields)


def test_an_interrupted_write_leaves_the_old_file(tmp_path, fields, monkeypatch):
    def fill_the_disk(file, **entries):
        file.write(b"PK")
        raise OSError("No space left on device")

    write_moments(tmp_path / "site.npz", fields)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_moments(tmp_path / "site.npz", fields | {"n": 4.0, "n_obs": 4.0})
    assert os.listdir(tmp_path) == ["site.npz"]
    assert_equal(read_moments(tmp_path / "site.npz"), fields)


def test_a_missing_file_or_folder_is_named(tmp_path, fields):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_moments(tmp_path / "absent.npz")
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        write_moments(tmp_path / "absent" / "site.npz", fields)


def test_every_truncation_is_an_error(tmp_path):
    content = VERSION_1.read_bytes()
    for length in range(0, len(content), 37):
        (tmp_path / "cut.npz").write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"cut\.npz.*truncated"):
            read_moments(tmp_path / "cut.npz")


def test_an_altered_number_fails_the_checksum(tmp_path):
    altered = VERSION_1.read_bytes().replace(np.float64(8).tobytes(), np.float64(9).tobytes())
    (tmp_path / "altered.npz").write_bytes(altered)
    with pytest.raises(ValueError, match="CRC"):
        read_moments(tmp_path / "altered.npz")


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n1,2\n")
    np.save(tmp_path / "array.npy", np.eye(2))
    np.savez(tmp_path / "rows.npz", X=np.eye(2))
    for name in ["table.csv", "array.npy"]:
        with pytest.raises(ValueError, match=r"not an \.npz"):
            read_moments(tmp_path / name)
    with pytest.raises(ValueError, match="did not write"):
        read_moments(tmp_path / "rows.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3.*Upgrade"),
        ({"version": 2}, "lacks n_obs"),
        ({"xx": np.triu([[14.0, 2.0], [2.0, 8.0]])}, "not symmetric"),
        ({"names": ["a", "a"]}, "repeated"),
        ({"names": None, "namez": ["a", "b"]}, "lacks names"),
        ({"xy": None}, "lacks xy"),
        ({"xx": np.eye(3)}, r"xx has shape \(3, 3\)"),
        ({"yy": np.nan}, "yy must hold finite"),
        ({"n": "three"}, "n must hold finite"),
        ({"n": 0}, "n must be positive"),
        ({"xx": -np.eye(2)}, "negative"),
        ({"names": ["a"]}, "2 strings"),
        ({"names": np.array(["a", "b"], dtype=object)}, "allow_pickle=False"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, change, message):
    with np.load(VERSION_1) as archive:
        entries = dict(archive) | change
    np.savez(tmp_path / "bad.npz", **{k: v for k, v in entries.items() if v is not None})
    with pytest.raises(ValueError, match=message):
        read_moments(tmp_path / "bad.npz")


def test_no_damaged_byte_changes_what_is_loaded(tmp_path, fields):
    content, refused = VERSION_1.read_bytes(), 0
    for position in range(len(content)):
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        (tmp_path / "damaged.npz").write_bytes(damaged)
        try:
            loaded = read_moments(tmp_path / "damaged.npz")
        except ValueError:
            refused += 1
        else:
            assert_equal(loaded, fields)
    assert refused > len(content) / 2


def test_an_absurd_shape_is_refused(tmp_path):
    header = io.BytesIO()
    absurd = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 10**8)}
    np.lib.format.write_array_header_1_0(header, absurd)
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(tmp_path / "huge.npz", "w") as new:
        for name in old.namelist():
            new.writestr(name, header.getvalue() if name == "xx.npy" else old.read(name))
    with pytest.raises(ValueError, match="huge.npz"):
        read_moments(tmp_path / "huge.npz")


@pytest.mark.parametrize(
    "names", [[0, 1], [2020.5, "total"], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])], ids=str
)
def test_names_that_are_not_text_come_back_as_they_were(tmp_path, names):
    X = pd.DataFrame([[1.0, 0], [2, 4], [6, 2]], columns=names)
    sf.Moments.from_data(X, [1, 2, 6]).save(tmp_path / "site.npz")
    assert sf.Moments.load(tmp_path / "site.npz").names.tolist() == list(names)


def test_a_version_1_file_with_numbered_columns_meets_its_frame(tmp_path):
    np.savez(tmp_path / "old.npz", **dict(np.load(VERSION_1)) | {"names": ["0", "1"]})
    X = pd.DataFrame([[1.0, 0], [2, 4], [6, 2]])
    pooled = sf.Moments.load(tmp_path / "old.npz") + sf.Moments.from_data(X[[1, 0]], [1, 2, 6])
    np.testing.assert_allclose(sf.Lasso(0).fit_moments(pooled).predict(X), [1, 2, 6])


@pytest.mark.parametrize("frequencies, version, n_obs", [(True, 1, 9), (False, 2, 3)])
def test_only_relative_weights_need_version_2(tmp_path, frequencies, version, n_obs):
    moments = sf.Moments.from_data(np.eye(3), [1, 2, 6], [2, 3, 4], frequency_weights=frequencies)
    moments.save(tmp_path / "site.npz")
    loaded = sf.Moments.load(tmp_path / "site.npz")
    assert (np.load(tmp_path / "site.npz")["version"], loaded.n, loaded.n_obs) == (
        version,
        9,
        n_obs,
    )
