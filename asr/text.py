"""Users' labels and paths, made safe to show."""

import re
from collections.abc import Iterable

# Control characters, direction overrides, line separators, and a file name's undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text on one line, with anything that a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def listing(items: Iterable[str], most: int = 12) -> str:
    """The first few items, and how many are left."""
    items = list(items)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def natural_order(text: str) -> tuple[list[str], str]:
    """A sort key under which `take2` comes before `take10`."""
    parts = re.split("([0-9]+)", text)
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return parts, text
