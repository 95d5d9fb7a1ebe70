"""Where things are kept by default."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def default_cache_folder() -> Path:
    """Return the folder that PROBEAUDIT_CACHE names, or else the user's own cache folder."""
    return Path(os.environ.get("PROBEAUDIT_CACHE") or user_cache_path("probeaudit")).absolute()
