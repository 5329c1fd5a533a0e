"""TPC-H's tables and queries."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet

_TEXT = Path(__file__).resolve().with_suffix(".sql").read_text(encoding="utf-8")
QUERIES = {number: sql.strip() for number, sql in enumerate(_TEXT.split(";")[:-1], 1)}


def make_tables(scale):
    """At scale 1 there are six million line items."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [generator, "parquet", "-s", str(scale), "--output-dir", folder], check=True, capture_output=True
        )
        return {path.stem: pyarrow.parquet.read_table(path) for path in Path(folder).glob("*.parquet")}
