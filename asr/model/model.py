"""Everything that training produces and a model file holds."""

from dataclasses import dataclass, field
from functools import cached_property

from asr.decoding.costs import Costs
from asr.decoding.word_models import WordModels
from asr.features import FrontEnd
from asr.model.settings import Settings
from asr.util.arrays import Array
from asr.util.text import Lexicon
from asr.verifier import Verifier


@dataclass(frozen=True)
class Summary:
    """What a model was trained on, and how that went."""

    takes: tuple[int, ...]  # of each word
    negatives: int
    speakers: int  # 0 if none was named
    seconds: float
    history: tuple[float, ...]  # log likelihood per frame at each Baum-Welch iteration
    adaptations: int = 0
    synthesized: int = 0  # of the takes
    digest: int = 0  # of all the recordings with their labels; 0 if it is not known


@dataclass(frozen=True, eq=False)
class Model:
    words: tuple[str, ...]
    settings: Settings
    front_end: FrontEnd
    hmms: WordModels
    costs: Costs
    verifier: Verifier
    threshold: float  # the least confidence that gives a word, by default
    chain_takes: Array  # (chains, 2) how many recorded and synthesized takes each has learned from
    # (states, parts) float32: the mean cosine between two takes in each; 0 if that is not known
    agreement: Array
    summary: Summary
    fingerprints: Array  # (takes,) of the training audio
    # Other ways to write the words in grammars and transcripts, such as "oh" for "0".
    spellings: dict[str, str] = field(default_factory=dict)
    added_chains: int = 0  # so many of the last chains come from adapting, not from training

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.words, self.spellings)
