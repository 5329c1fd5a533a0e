"""cube-spark: loads and queries a cube on Spark."""

import argparse
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

from . import Error, Job, Store, open, spark

_SUMMARIES = {
    "build": "Load a cube afresh",
    "refresh": "Replace the rows in a range",
    "append": "Add rows",
    "merge": "Merge segments",
    "query": "Answer a query that aggregates the facts, as CSV",
}
_LOADS = ("build", "refresh", "append")


def _table(word: str) -> tuple[str, str]:
    name, _, relation = word.partition("=")
    if not name or not relation:
        raise argparse.ArgumentTypeError(f'"{word}" is not NAME=RELATION')
    return name, relation


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cube-spark", description="Loads and queries a cube on Spark.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("store", metavar="STORE")
        command.add_argument(
            "subject", metavar="MODEL.json|CUBE" if name in _LOADS else "SQL" if name == "query" else "CUBE"
        )
        command.add_argument("--memory-limit", type=int, metavar="BYTES", help="for each task")
        if name != "merge":
            command.add_argument("--tasks", type=int, metavar="COUNT")
        if name in _LOADS:
            meaning = "a table of the model, by a name that Spark SQL takes after FROM"
            command.add_argument(
                "--table", type=_table, action="append", required=True, metavar="NAME=RELATION", help=meaning
            )
        if name in ("refresh", "merge"):
            command.add_argument("--start", metavar="VALUE")
            command.add_argument("--end", metavar="VALUE", help="which the range leaves out")
        if name == "append":
            command.add_argument("--batch-id", metavar="ID")
    return parser


def _names_model(command: str, subject: str) -> bool:
    return command in _LOADS and ("/" in subject or subject.lower().endswith(".json"))


def _csv_field(value: object) -> str:
    """Before Python 3.12, the csv module writes NULL and the empty text alike."""
    text = "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if value == "" or re.search('[,"\r\n]', text) else text


def _run(session: Any, store: Store, command: str, subject: str, **options: Any) -> None:
    if command == "query":
        result = spark.query(store, subject, session=session, **options)
        for row in (result.columns, *result):
            print(*map(_csv_field, row), sep=",")
        return
    cube = store.create_cube(subject, exist_ok=True) if _names_model(command, subject) else store.cube(subject)
    if command in _LOADS:
        options["tables"] = {name: session.table(relation) for name, relation in options.pop("table")}
    job: Job = getattr(spark, command)(cube, **options)
    print(json.dumps({"id": job.id, "rows": job.rows, "summary": job.summary}))


def main(words: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = vars(parser.parse_args(words))
    path = options.pop("store")
    if not os.path.isdir(path) and not _names_model(options["command"], options["subject"]):
        parser.exit(1, f"cube-spark: there is no store at {path}\n")
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        parser.exit(1, "cube-spark: this needs PySpark; run `pip install pyspark`\n")
    try:
        with open(path, read_only=options["command"] == "query") as store:
            _run(SparkSession.builder.getOrCreate(), store, **options)
    except (Error, PySparkException, TypeError) as error:
        print(f"cube-spark: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
