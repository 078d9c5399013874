"""Install the peers apart from the book's environment, and say how each is started."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "benchmarks" / ".cache"
THREADS = [f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")]
ONE_THREAD = os.environ | dict.fromkeys(THREADS, "1")
REQUIREMENTS = {
    "python": ["sortedl1==1.11.3", "celer==0.7.4", "skglm==0.5", "scikit-learn==1.9.1", "pandas"],
    "adelie": ["adelie==1.1.52", "pandas"],  # it needs NumPy 1
}
PEERS = ["glmnet", "adelie", "sklearn", "sortedl1", "celer", "skglm"]


def output(*command: str | Path) -> str | None:
    """What a command prints, or None if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def glmnet_version(rscript: str | Path) -> str | None:
    # The `control` argument that glmnet.R uses needs version 5.
    script = "v <- packageVersion('glmnet'); stopifnot(v >= '5.0'); cat(format(v))"
    return output(rscript, "-e", script)


@cache
def interpreter(solver: str) -> str | Path:
    if solver == "sparsefit":
        return sys.executable
    if solver == "glmnet":
        return "Rscript" if glmnet_version("Rscript") else CACHE / "r" / "bin" / "Rscript"
    return CACHE / ("adelie" if solver == "adelie" else "python") / "bin" / "python"


@cache
def version(solver: str) -> str | None:
    """The installed version, or None for an absent solver."""
    if solver == "glmnet":
        return glmnet_version(interpreter(solver))
    if solver == "sparsefit":
        return output(sys.executable, "-c", "import sparsefit; print(sparsefit.__version__)")
    name = "scikit-learn" if solver == "sklearn" else solver
    script = f"from importlib.metadata import version; print(version('{name}'))"
    return output(interpreter(solver), "-c", script)


def install() -> None:
    """Install what is missing. A failure only leaves that peer absent."""
    CACHE.mkdir(exist_ok=True)
    (CACHE / ".gitignore").write_text("*\n")
    for name, requirements in REQUIREMENTS.items():
        python = CACHE / name / "bin" / "python"
        if not python.exists():
            print(f"Installing {' '.join(requirements)}", flush=True)
            output(sys.executable, "-m", "venv", CACHE / name)
        for requirement in requirements:
            done = CACHE / name / f"{requirement}.installed"
            if not done.exists() and output(python, "-m", "pip", "install", requirement):
                done.touch()
    if not glmnet_version(interpreter("glmnet")):
        from_conda_forge(CACHE / "r", "r-glmnet>=5")


def from_conda_forge(prefix: Path, package: str) -> bool:
    """Create an environment with one package, and tell whether that worked."""
    if not (conda := next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)):
        return False
    print(f"Installing {package} from conda-forge", flush=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    return output(conda, "create", "-y", "-p", prefix, *channel, package) is not None
