"""The command line, as typer sees it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from asr import __version__
from asr.cli.console import tell

HELP = """Train a small offline recognizer for your own spoken words.

\b
  asr record words on off         record a few takes of each word
  asr train words -o my.asr       or bring your own: words/on/*.wav, words/off/*.wav
  asr listen -m my.asr

Without -m, the built-in English digit model is used.
"""

# Under each heading, the commands and their modules.
GROUPS = {
    "Collect takes": {"record": "collect", "synthesize": "collect", "check": "collect"},
    "Make a model": {"train": "train", "adapt": "train", "tune": "tune"},
    "Use it": {"recognize": "recognize", "listen": "listen", "serve": "serve"},
    "Measure it": {"evaluate": "measure", "crossval": "measure"},
    "Look inside": {
        "inspect": "inspect",
        "explain": "inspect",
        "features": "features",
        "align": "align",
    },
}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            summaries = (self.commands[name].get_short_help_str(formatter.width) for name in names)
            with formatter.section(heading):
                formatter.write_dl(
                    [(n.ljust(width), s) for n, s in zip(names, summaries, strict=True)]
                )


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """With only the command that is asked for, if any: building them all is slow."""
    app = typer.Typer(
        cls=_Grouped,
        help=HELP,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_options)
    modules = {name: module for group in GROUPS.values() for name, module in group.items()}
    for name in modules.keys() & arguments[:1] or modules:
        app.command()(getattr(import_module(f"asr.cli.{modules[name]}"), name))
    return app


def _show_warnings() -> None:
    """Print what the library logs."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(f"note: {record.getMessage()}")

    logging.getLogger("asr").handlers = [Handler()]
    logging.getLogger("matplotlib").setLevel(logging.ERROR)


def _options(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    if context.invoked_subcommand != "recognize":  # which logs nothing, and must start quickly
        _show_warnings()
    if version:
        print(__version__)
        raise typer.Exit
