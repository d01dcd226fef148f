"""Rebuild the encoder: `python scripts/encoder/build.py CORPORA WORK OUTPUT [HELD_OUT.csv ...]`.

CORPORA has the subfolders that models/README.md lists. The speakers of the HELD_OUT manifests are
left out. Each step keeps its result in WORK (17 GB), and a second run carries on from there.
"""

import csv
import sys
from pathlib import Path

from export import export
from gather import gather
from perturb import analyze
from targets import project
from teacher import listen
from train import train


def speakers(manifests: list[Path]) -> set[str]:
    tables = (path.read_text(encoding="utf-8").splitlines() for path in manifests)
    return {row["speaker"] for lines in tables for row in csv.DictReader(lines)}


def main(corpora: Path, work: Path, output: Path, *held_out: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    steps = {
        "index.json": lambda work: gather(corpora, speakers([*held_out]), work),
        "levels.npz": analyze,
        "positions.npy": listen,
        "targets.npy": project,
    }
    for result, step in steps.items():
        if not (work / result).exists():
            print(f"Making {result}", flush=True)
            step(work)
    export(train(work), work, output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
