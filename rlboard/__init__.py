"""rlboard says whether a model or agent is really getting better.

Names are imported on first use, so a training job that only logs pays for nothing else.
"""

from importlib import import_module
from typing import Any

from rlboard.layout import find_packages as _find_packages

__version__ = "0.1.0"

_find_packages()

_HOMES: dict[str, str] = {
    "Client": ".client.client",
    "Logger": ".logger",
    "RLService": ".service.rl",
    "UnknownExecutionError": ".service.rl",
    "UnknownSessionError": ".service.rl",
    "get_feedback_service": ".service.current",
    "get_rl_service": ".service.current",
    "init_feedback_service": ".service.current",
    "init_rl_service": ".service.current",
    "compare": ".comparing",
    "curve": ".curves",
    "log_episode_reward": ".reward_plotter",
    "plot_component_breakdown": ".reward_plotter",
    "plot_reward_curves": ".reward_plotter",
    "rank": ".ranking",
    "ArenaState": ".arena_state",
    "ModelStats": ".arena_state",
    "load_state": ".arena_state",
    "rebuild_state_from_logs": ".arena_state",
    "save_state": ".arena_state",
    "update_stats": ".arena_state",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
