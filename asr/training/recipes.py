"""How training suits itself to each kind of front end."""

from typing import NamedTuple

from asr.decoding.costs import Costs
from asr.features import FrontEnd
from asr.features.learned import FILE, Learned
from asr.verifier.network import ANY_FRONT_END


class Recipe(NamedTuple):
    """The defaults suit any front end."""

    verifier: str = ANY_FRONT_END  # the file in `models/` that holds it
    costs: Costs = Costs()
    least_variance: float | None = None  # of a state, if the features come scaled for it
    seconds_per_state: float | None = None  # if states should be in proportion to a word's length
    filler_chains: int = 1  # that may share out the takes of other words
    louder_noise: bool = False  # for mixtures to learn, if the front end does not subtract it


_RECIPES: dict[type[FrontEnd], Recipe] = {
    Learned: Recipe(
        FILE,
        Costs(pause_activity=0.3),
        least_variance=1.0,
        seconds_per_state=0.034,
        filler_chains=24,
        louder_noise=True,
    )
}


def recipe_for(front_end: FrontEnd) -> Recipe:
    return _RECIPES.get(type(front_end), Recipe())
