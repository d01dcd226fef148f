"""The `asr` command. Each subcommand parses, calls the library, and prints.

Commands import the library inside their bodies, so that `--help` stays instant.
"""

import io
import os
import sys
from contextlib import suppress

import typer

from asr import __version__
from asr.cli import build, measure, use
from asr.cli.console import show_warnings, tell
from asr.errors import AsrError

HELP = """Train a small offline recognizer for your own spoken words.

\b
  asr record words on off         record a few takes of each word
  asr train words -o my.asr       or bring your own: words/on/*.wav, words/off/*.wav
  asr recognize clip.wav -m my.asr
  asr evaluate test-words -m my.asr
  asr listen -m my.asr

Without -m, the built-in English digit model is used.
"""

app = typer.Typer(
    help=HELP,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    build.train, use.recognize, measure.evaluate, use.listen, build.record, build.adapt,
    measure.check, measure.crossval, build.tune, measure.inspect, use.explain,
):  # fmt: skip
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    # Our own threads do the parallel work; BLAS's would only slow the start and compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    show_warnings()
    try:
        try:
            app(prog_name="asr")
        finally:
            sys.stdout.flush()
    except AsrError as error:
        tell(f"asr: {error}")
        sys.exit(1)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            tell(f"asr: {error}")
        with suppress(OSError):
            sys.stdout.close()  # or Python complains again, when it flushes at exit
        sys.exit(1)
