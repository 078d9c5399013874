"""Checks on options and on the size of a job."""

import math
import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

#: Where Linux keeps a control group's memory limit, by controller: cgroup v2, then v1.
LIMIT_FILES = {
    "": "sys/fs/cgroup/{}/memory.max",
    "memory": "sys/fs/cgroup/memory/{}/memory.limit_in_bytes",
}


def check_option(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Return ``value`` if it is one of the choices."""
    if not (value is None or isinstance(value, (str, bool, np.bool_))) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strict: bool = False,
    integer: bool = False,
) -> Any:
    """Return ``value`` if it is a finite number in ``[low, high]``, or inside it if ``strict``."""
    kinds = (int, np.integer) if integer else (float, int, np.floating, np.integer)
    is_number = isinstance(value, kinds) and not isinstance(value, bool)
    if is_number and math.isfinite(value):
        inside = low < value < high if strict else low <= value <= high
        if inside:
            return int(value) if integer else float(value)
    bounds = [f" {'above' if strict else 'at least'} {low:g}"] * (low > -math.inf)
    bounds += [f" {'below' if strict else 'at most'} {high:g}"] * (high < math.inf)
    kind = "an integer" if integer else "a finite number"
    raise ValueError(f"{name} must be {kind}{' and'.join(bounds)}; got {value!r}.")


def require_memory(n_floats: float, job: str, way_out: str) -> None:
    """Refuse a job whose arrays exceed the memory, before it starts to swap or is killed."""
    needed, limit = 8 * n_floats, _memory_limit()
    if needed > limit:
        raise MemoryError(
            f"{job} needs {needed / 1e9:,.1f} GB of memory, and this machine or container has "
            f"{limit / 1e9:,.1f} GB. {way_out}"
        )


@cache
def _memory_limit(root: Path = Path("/")) -> float:
    """Return the bytes installed, or the limit of a container or batch job if that is less."""
    if not hasattr(os, "sysconf"):  # Windows refuses too large an allocation by itself.
        return math.inf
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError):  # Only Linux has control groups.
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            for folder in group, *Path(group).parents:  # A parent's limit binds too.
                with suppress(KeyError, OSError, ValueError):  # No such file, or it says "max".
                    limits.append(int((root / LIMIT_FILES[controller].format(folder)).read_text()))
    return min(limits)
