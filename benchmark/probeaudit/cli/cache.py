"""`probeaudit cache`: show or clear the cache."""

import argparse
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser("cache", help="show or clear the cache")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("--probe-cache", metavar="DIR", help="default: the user's cache folder")
    parser.add_argument(
        "--finetuned",
        action="store_true",
        help="clear the fine-tuned weights too, which take hours",
    )
    parser.set_defaults(handler=manage)


def manage(arguments: argparse.Namespace) -> int:
    from probeaudit.api.settings import configured_folder
    from probeaudit.audit.matching.store import Store
    from probeaudit.support.cache import KINDS, Cache
    from probeaudit.support.places import default_cache_folder

    cache = Cache(configured_folder(Path.cwd(), "cache", arguments.probe_cache))
    print(cache.folder)
    for kind in KINDS:
        if arguments.action == "clear" and (kind != "finetuned" or arguments.finetuned):
            cache.clear(kind)
        size = sum(path.stat().st_size for path in cache.files(kind))
        print(f"  {kind:<10}{size / 1e6:>10.1f} MB")
    # An audit reads no pyproject.toml, so its part may be in the default folder.
    folders = {cache.folder} if arguments.probe_cache else {cache.folder, default_cache_folder()}
    stores = [Store(folder) for folder in {folder.resolve() for folder in folders}]
    for store in stores if arguments.action == "clear" else ():
        store.clear()
    print(f"  {'audit':<10}{sum(store.size() for store in stores) / 1e6:>10.1f} MB")
    return 0
