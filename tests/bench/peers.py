"""Prints a table of libcube beside its peers, checking each answer against DuckDB's."""

import argparse
import re
import statistics
from pathlib import Path

import alters
import chart
import cubes
import functions
import init
import interfaces
import jobs
import joins
import measures
import memory
import relational
import routing
import shapes
import sources
import tuning
import upkeep
import windows
from timing import BOUND

import libcube

SUITES = (
    shapes,
    functions,
    cubes,
    init,
    measures,
    joins,
    windows,
    relational,
    jobs,
    alters,
    upkeep,
    memory,
    routing,
    tuning,
    interfaces,
    sources,
)
SURVEYS = ("functions", "relational", "upkeep", "interface", "sources")
"""How the names of the cases start, in the suites that have too many to read one by one."""
BENCHMARKS = {name: run for suite in SUITES for name, run in suite.BENCHMARKS.items()}


def figure(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def summarise(outcomes):
    surveys = {}
    for each in outcomes:
        survey = each.name.split(": ")[0]
        if survey in SURVEYS and each.peer == "DuckDB":
            surveys.setdefault(survey, []).append(each.ratio)
    for name, ratios in surveys.items():
        mean, slower = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
        print(f"{name}: {len(ratios)} cases, geometric mean {mean:.1f}, {slower} slower, the worst {min(ratios):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression that a benchmark's name must match")
    parser.add_argument("--chart", type=Path, help="where to write the ratios as SVG")
    arguments = parser.parse_args()
    print(f"Kernels: {libcube.kernels()}\n")
    print("| work | libcube | best peer | peer | ratio | times the floor | target |\n|---|--:|--:|---|--:|--:|--:|")
    outcomes = []
    for name, run in BENCHMARKS.items():
        for each in run() if re.search(arguments.only, name) else ():
            outcomes.append(each)
            times = f"{figure(each.ours)} {each.unit} | {figure(each.theirs)} {each.unit} | {each.peer}"
            bar = f"{each.bar}{'' if each.is_met else ', missed'}"
            floor = f"{each.ours / each.floor:.1f}" if each.floor else ""
            print(f"| {each.name} | {times} | {each.ratio:.1f} | {floor} | {bar} |", flush=True)
    print()
    summarise(outcomes)
    if arguments.chart:
        arguments.chart.write_text(chart.draw([each for each in outcomes if each.peer != BOUND]))


if __name__ == "__main__":
    main()
