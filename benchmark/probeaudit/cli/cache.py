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
    from probeaudit.support.cache import KINDS, Cache

    cache = Cache(configured_folder(Path.cwd(), "cache", arguments.probe_cache))
    print(cache.folder)
    for kind in KINDS:
        if arguments.action == "clear" and (kind != "finetuned" or arguments.finetuned):
            cache.clear(kind)
        size = sum(path.stat().st_size for path in cache.files(kind))
        print(f"  {kind:<10}{size / 1e6:>10.1f} MB")
    return 0
