"""Dependencies for another system: `install.py TARGET PYTHON PLATFORM... [-- PACKAGE...]`."""

import subprocess
import sys
import tomllib
from itertools import takewhile
from pathlib import Path

FOR_TESTS = "hmmlearn", "httpx", "jsonschema", "pytest", "threadpoolctl"

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    target, version, *rest = sys.argv[1:]
    platforms = list(takewhile("--".__ne__, rest))
    wanted = [*project["dependencies"], *project["optional-dependencies"]["serve"], *FOR_TESTS]
    options = ["--quiet", "--target", target, f"--python-version={version}", "--only-binary=:all:"]
    options += [f"--platform={one}" for one in platforms]
    command = [sys.executable, "-m", "pip", "install", *options, *wanted]
    subprocess.run([*command, *rest[len(platforms) + 1 :]], check=True)
