"""Arguments and options that several commands share."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from asr import plugins
from asr.model import settings
from asr.util.errors import SettingsError


def _one_of(table: dict[str, str], help: str) -> Any:
    def check(name: str | None) -> str | None:
        if name is not None and name not in table:
            raise BadParameter(f"'{name}' is not one of {', '.join(table)}.")
        return name

    return Option(metavar=f"[{'|'.join(table)}]", callback=check, help=help)


def _count(text: str) -> Any:
    from asr.decoding.grammar import parse_count

    try:
        return parse_count(text)
    except SettingsError as error:
        raise BadParameter(str(error)) from None


def _refinements(text: str) -> list[str]:
    names = [name.strip().replace("-", "_") for name in text.split(",")]
    if unknown := [name for name in names if name not in settings.REFINEMENTS]:
        raise BadParameter(f"'{unknown[0]}' is not one of {', '.join(settings.REFINEMENTS)}.")
    return names


Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        show_default=False,
        help="A folder of word folders, a folder of files named like 7_jackson_32.wav or "
        "apple01.wav, or a CSV manifest with path,word or path,text.",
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
    float | None,
    Option(
        help="Give no word below this confidence; 0 forces a choice, 1 is strictest.  "
        "[default: the model's]"
    ),
]
Count = Annotated[
    Any,
    Option(
        parser=_count,
        metavar="N|MIN-MAX",
        help="Hear this many words in a row, in any order. MIN- sets no upper limit.",
    ),
]
Grammar = Annotated[
    Path | None, Option(metavar="FILE", help="Hear the rows of words that a JSGF grammar allows.")
]
Wake = Annotated[
    list[str] | None,
    Option(metavar="WORD", help="Report commands only for 5 s after this word. May be repeated."),
]
Anywhere = Annotated[bool, Option("--anywhere", help="Also spot words inside running speech.")]
Rate = Annotated[int | None, Option(help="In Hz, of raw samples with no header.")]
Encoding = Annotated[
    str | None,
    Option(
        help="Of raw samples, which are mono: s16le, s16be, s24le, s24_32le, s32le, f32le, f64le, "
        "u8, mulaw or alaw.  [default: s16le]"
    ),
]
Device = Annotated[
    str | None, Option(help="Microphone: a name or number from `python -m sounddevice`.")
]

Features = Annotated[str | None, _one_of(plugins.FRONT_ENDS, "Front end.  [default: learned]")]
Emission = Annotated[
    str | None, _one_of(plugins.FAMILIES, "What each state models its frames with.  [default: gmm]")
]
States = Annotated[int | None, Option(help="States per word.  [default: by its length]")]
Mixtures = Annotated[
    int | None, Option(help="Gaussians per state, for gmm.  [default: by the data]")
]
CodebookSize = Annotated[
    int | None,
    Option(help="Codewords per stream, for discrete and semicontinuous.  [default: by the data]"),
]
Textbook = Annotated[
    bool,
    Option(
        "--textbook",
        help="MFCCs or LPC cepstra, one codebook, discrete HMMs, Baum-Welch, and nothing else.",
    ),
]
With = Annotated[
    Any,
    Option(
        "--with",
        parser=_refinements,
        metavar="A,B,...",
        help=f"Add refinements to --textbook: {', '.join(settings.REFINEMENTS)}.",
    ),
]
Without = Annotated[
    Any, Option(parser=_refinements, metavar="A,B,...", help="Leave those refinements out.")
]
Window = Annotated[int | None, Option(help="For mfcc and lpc.  [default: 25]")]
Hop = Annotated[int | None, Option(help="For mfcc and lpc.  [default: 20; textbook: 10]")]
Order = Annotated[int | None, Option(help="Of the predictor, for lpc.  [default: 12 at 8 kHz]")]
Coefficients = Annotated[int | None, Option(help="For mfcc and lpc.  [default: 11; textbook: 13]")]
Seed = Annotated[int, Option(help="Seed of the random noise and voices added in training.")]

By = Annotated[
    Literal["speaker", "take"] | None,
    Option(help="What to hold out.  [default: speaker, if known]"),
]
Folds = Annotated[
    int | None, Option(help="Number of folds.  [default: one per speaker up to 10; 5 by take]")
]
Plot = Annotated[Path | None, Option(metavar="FILE.png", help="Draw a picture (PNG, SVG or PDF).")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page with playable mistakes.")
]
Csv = Annotated[Path | None, Option(metavar="FILE.csv", help="Write each clip's result.")]


def settings_in(context: Context) -> dict[str, Any]:
    """The command's options that are fields of `Settings`."""
    names = {field.name for field in fields(settings.Settings)}
    given = {name: value for name, value in context.params.items() if name in names}
    return given | refinements_in(context)


def refinements_in(context: Context) -> dict[str, bool]:
    on, off = (context.params[name] or () for name in ("with_", "without"))
    if both := set(on) & set(off):
        raise SettingsError(f"{min(both)} is given to both --with and --without")
    return dict.fromkeys(on, True) | dict.fromkeys(off, False)
