"""The per-user cache."""

import os
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    directory = os.environ.get("VQAFLOW_CACHE") or platformdirs.user_cache_path("vqaflow")
    return Path(directory).expanduser().absolute()
