"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # stage, steps done, steps in all


def quiet(stage: str, done: int, total: int) -> None:
    """Reports nothing."""
