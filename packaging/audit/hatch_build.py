"""Add the package's source, which lies outside this folder, to the wheel or the sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        source, licence = root / "probeaudit", root / "LICENSE"  # where an sdist has them
        if not source.is_dir():
            source, licence = root / "../../benchmark/probeaudit", root / "../../LICENSE"
        build_data["force_include"][str(source)] = "probeaudit"
        if self.target_name == "wheel":
            build_data["extra_metadata"][str(licence)] = "LICENSE"
        else:
            build_data["force_include"][str(licence)] = "LICENSE"
