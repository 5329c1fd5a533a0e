"""Prints the line coverage of the product's C by folder, from the counts that gcov left in a build folder.

It also writes `unreached.txt` there: each line that no test reached, and each function that none entered."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("bindings", "cli", "lib")


def read_counts(build: Path) -> tuple[Counter[tuple[Path, int]], Counter[tuple[Path, int, str]]]:
    """Counts by line and by function. A header or a kernel is compiled many times, and its counts add up."""
    lines: Counter[tuple[Path, int]] = Counter()
    functions: Counter[tuple[Path, int, str]] = Counter()
    gcov = subprocess.run(
        ["gcov", "--json-format", "--stdout", *build.rglob("*.gcno")], capture_output=True, check=True
    )
    for file in (file for unit in gcov.stdout.splitlines() for file in json.loads(unit)["files"]):
        path = Path(file["file"]).resolve()
        if any(path.is_relative_to(ROOT / folder) for folder in FOLDERS):
            path = path.relative_to(ROOT)
            for line in file["lines"]:
                lines[path, line["line_number"]] += line["count"]
            for function in file["functions"]:
                functions[path, function["start_line"], function["name"]] += function["execution_count"]
    return lines, functions


def print_share(name: str, counts: list[int]) -> None:
    reached = sum(count > 0 for count in counts)
    print(f"{name:24}{reached:7} of {len(counts):6} lines {reached / len(counts):7.1%}")


def main(build: Path) -> None:
    lines, functions = read_counts(build)
    for folder in sorted({path.parent for path, _ in lines}):
        print_share(str(folder), [count for (path, _), count in lines.items() if path.parent == folder])
    print_share("all C", list(lines.values()))

    texts = {path: (ROOT / path).read_text().split("\n") for path in {path for path, _ in lines}}
    unreached = [(path, line, texts[path][line - 1]) for (path, line), count in lines.items() if not count]
    unreached += [(path, line, f"never entered: {name}") for (path, line, name), n in functions.items() if not n]
    (build / "unreached.txt").write_text("".join(f"{path}:{line}: {text}\n" for path, line, text in sorted(unreached)))
    print(f"The lines that no test reached are in {build / 'unreached.txt'}.")


main(Path(sys.argv[1]))
