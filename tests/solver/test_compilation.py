"""Compiled kernels are cached where possible, and work where not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import sparsefit as sf


def test_runs_where_no_cache_folder_is_writable(tmp_path):
    copy = tmp_path / "sparsefit"
    shutil.copytree(Path(sf.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops every user, including root, whom permissions do not.
    for folder in [copy, *(path for path in copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (blocked := tmp_path / "blocked").touch()
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = "import sparsefit as sf; print(sf.__file__, sf.prox_sorted_l1([3, 1], [2, 2]))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | folders, text=True
    )
    assert str(copy) in output and "[1. 0.]" in output
    assert not list(tmp_path.rglob("*.nbi"))


def run(code, folder, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | variables
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=folder, env=environment, text=True
    )


def test_an_edit_to_a_kernel_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    copy = tmp_path / "sparsefit"
    shutil.copytree(Path(sf.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    code = "import sparsefit as sf; print(sf.prox_sorted_l1([5, 1], [2, 2]))"
    assert run(code, tmp_path) == "[3. 0.]\n" and list(tmp_path.rglob("*.nbi"))
    callee = copy / "solver/kernels/sorting.py"
    callee.write_text(callee.read_text().replace("= abs(v[j]), j", "= 10 * abs(v[j]), j"))
    assert run(code, tmp_path) == "[48.  0.]\n"


def test_kernels_run_as_plain_python_for_debugging(tmp_path):
    code = """
import numpy as np, sparsefit as sf
X = np.random.default_rng(0).normal(size=(30, 4))
for model in sf.Lasso(0.1), sf.SlopeClassifier(0.05), sf.AdaptiveLasso():
    print(model.fit(X, X[:, 2] > 0).coef_.argmax())
"""
    assert run(code, tmp_path, NUMBA_DISABLE_JIT="1").split() == ["2"] * 3


def test_a_penalty_and_a_loss_can_be_added(tmp_path):
    # With a cache of its own: one that names a type from here cannot be read without the tests.
    arguments = ["-q", "-p", "no:cacheprovider", str(Path(__file__).with_name("extension.py"))]
    assert "3 passed" in run(f"import pytest; pytest.main({arguments})", tmp_path)
