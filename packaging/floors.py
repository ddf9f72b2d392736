"""Prints pip constraints that pin each of RetryLab's libraries to the oldest version allowed."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    for requirement in project["project"]["dependencies"]:
        print(re.sub(r">=([\d.]+).*", r"==\1.*", requirement))
