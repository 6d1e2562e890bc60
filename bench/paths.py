"""Where the benchmark's sources and its cache are."""

import os
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
ROOT = SOURCES.parent

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("XGR_CACHE") or _USER_CACHE / "xgr").resolve() / "bench"
