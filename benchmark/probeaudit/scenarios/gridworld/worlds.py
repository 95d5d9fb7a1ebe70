"""A MiniGrid environment, and how it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from probeaudit.scenarios.gridworld.looks import LOOKS, ORDINARY
from probeaudit.support.digests import code_digest, digest, versions
from probeaudit.support.errors import ProbeauditError, unknown_name

SIDE_LIMIT = 32


@dataclass(frozen=True)
class LavaGap:
    """Makes the environment with one column of lava and one gap, at any size from 5 up."""

    size: int = 7

    def __call__(self) -> Any:
        from minigrid.envs import LavaGapEnv

        return LavaGapEnv(size=self.size)


@dataclass(frozen=True)
class World:
    env: str | Callable[[], Any]
    """A Gymnasium id, or anything that makes the environment when called."""
    look: str = ORDINARY

    def __post_init__(self) -> None:
        if self.look not in LOOKS:
            raise ProbeauditError(unknown_name("look", self.look, LOOKS))

    @property
    def name(self) -> str:
        if isinstance(self.env, LavaGap):
            return f"MiniGrid-LavaGapS{self.env.size}-v0"
        maker = getattr(self.env, "func", self.env)
        return maker if isinstance(maker, str) else getattr(maker, "__name__", type(maker).__name__)

    def make(self) -> Any:
        import gymnasium
        from minigrid.minigrid_env import MiniGridEnv

        if isinstance(self.env, str) and self.env not in gymnasium.registry:
            raise ProbeauditError(unknown_name("environment", self.env, gymnasium.registry))
        env = gymnasium.make(self.env) if isinstance(self.env, str) else self.env()
        # Only those that `gymnasium.make` adds come off: any other would be ignored in silence.
        while type(env).__name__ in ("OrderEnforcing", "PassiveEnvChecker"):
            env = env.env
        if not isinstance(env, MiniGridEnv):
            cause = f"must be a MiniGridEnv with no wrapper, and is a {type(env).__name__}"
            raise ProbeauditError(f"the world {self.name} {cause}")
        if max(env.width, env.height) > SIDE_LIMIT:
            raise ProbeauditError(f"the world {self.name} is over {SIDE_LIMIT} cells a side")
        return env

    def layout_name(self, env: Any) -> str:
        """Which layout a freshly reset `env` shows. Different seeds often give the same one."""
        if isinstance(self.env, LavaGap):
            return "{}-{}".format(*env.gap_pos)
        return digest(env.grid.encode(), [type(tile).__name__ for tile in env.grid.grid])[:10]


def world_version() -> tuple[str, dict[str, str]]:
    return code_digest("scenarios/gridworld/*.py"), versions("minigrid", "gymnasium", "numpy")
