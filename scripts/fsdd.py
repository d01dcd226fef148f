"""Fetch the Free Spoken Digit Dataset, verify it, and write manifests of its official split.

    python scripts/fsdd.py WORK_FOLDER [FOLDER_WITH_THE_RECORDINGS]

The dataset is by Zohar Jackson and contributors, under CC BY-SA 4.0.
"""

import csv
import hashlib
import sys
from pathlib import Path

import pooch

COMMIT = "26eb9aaf76e81b692f806f9140c2d2777410d7a1"
URL = f"https://github.com/Jakobovski/free-spoken-digit-dataset/archive/{COMMIT}.zip"
# Of the recordings rather than the archive, whose compression GitHub is free to change.
DIGEST = "0fbe6612aaa20a80ef4371894a46e060038337a518fe3d4728cb7eee7caa013c"
TEST_TAKES = 5


def recordings_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("[0-9]_*_*.wav"), key=lambda path: path.name)


def digest_of(recordings: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in recordings:
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def download(url: str, work: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, None, "fsdd.zip", work, processor=pooch.Unzip(extract_dir="download"))
    except OSError as error:
        sys.exit(
            f"Cannot download FSDD ({type(error).__name__}). Fetch {url} some other way, unpack "
            "it, and run make again with FSDD=that/folder."
        )
    return work / "download"


def prepare(work: Path, folder: Path | None, url: str = URL, digest: str = DIGEST) -> None:
    """Write train.csv and test.csv into `work`."""
    source = folder or download(url, work)
    recordings = recordings_in(source)
    if digest_of(recordings) != digest:
        advice = "" if folder else f" Delete {work} to download them again."
        sys.exit(f"{source}: its {len(recordings)} recordings are not FSDD at {COMMIT}.{advice}")
    work.mkdir(parents=True, exist_ok=True)
    for part in ("train", "test"):
        with (work / f"{part}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["path", "word", "speaker"])
            for path in recordings:
                word, speaker, take = path.stem.split("_")
                if (int(take) < TEST_TAKES) == (part == "test"):
                    writer.writerow([path.resolve(), word, speaker])


if __name__ == "__main__":
    prepare(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
