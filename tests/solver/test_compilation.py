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
