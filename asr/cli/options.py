"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from asr import settings

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        show_default=False,
        help="A folder of word folders, a folder of files named like 7_jackson_32.wav or "
        "apple01.wav, or a CSV manifest with path,word[,speaker].",
    ),
]
Model = Annotated[
    Path | None, Option("--model", "-m", help="Model file.  [default: built-in English digits]")
]
Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Model file to write.")]
Pattern = Annotated[
    str | None, Option(help="How the files are named, such as '{speaker}/{word}_{take}'.")
]
Jobs = Annotated[
    int | None, Option(help="Cores to use; the result is the same.  [default: all cores]")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Scoring = Annotated[settings.Scoring, Option(help="Score a word by its best path, or by all.")]
Threshold = Annotated[
    float, Option(help="Give no word below this confidence; 0 forces a choice, 1 is strictest.")
]
Device = Annotated[
    str | None, Option(help="Microphone: a name or number from `python -m sounddevice`.")
]

Features = Annotated[settings.Features, Option(help="Front end.")]
Emission = Annotated[settings.Emission, Option(help="What each state models its frames with.")]
States = Annotated[int | None, Option(help="States a word.  [default: by its length]")]
Mixtures = Annotated[int | None, Option(help="Gaussians a state, for gmm.  [default: by the data]")]
CodebookSize = Annotated[
    int | None,
    Option(help="Codewords a stream, for discrete and semicontinuous.  [default: by the data]"),
]
Seed = Annotated[int, Option(help="Seed of the random noise and voices added in training.")]

By = Annotated[
    Literal["speaker", "take"] | None,
    Option(help="What to hold out.  [default: speaker, if known]"),
]
Folds = Annotated[
    int | None, Option(help="Number of folds.  [default: one a speaker up to 10; 5 by take]")
]
Plot = Annotated[Path | None, Option(metavar="FILE.png", help="Draw a picture (PNG, SVG or PDF).")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page with playable mistakes.")
]
Csv = Annotated[Path | None, Option(metavar="FILE.csv", help="Write each clip's result.")]
