"""Times `cube init` and the build of its draft, on CSV files of a star: python tests/bench/init.py [ROWS]."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = os.environ.get("CUBE_COMMAND", "cube")
TABLES = {
    "sales": """SELECT i AS sale_id, DATE '2024-01-01' + (i * 1096 // {rows})::INT AS day,
                       hash(i, 1) % 20000 AS product_id, hash(i * 7, 2) % 500000 AS customer_id,
                       hash(i * 11, 3) % 300 AS shop_id, ['web', 'till', 'phone'][1 + (hash(i) % 3)::INT] AS channel,
                       1 + hash(i * 13, 4) % 9 AS quantity, (hash(i * 17, 5) % 50000 / 100)::DECIMAL(9, 2) AS revenue
                FROM range({rows}) t(i)""",
    "products": """SELECT i AS id, 'product ' || i AS name, 'brand ' || i // 40 AS brand,
                          'category ' || i // 800 AS category FROM range(20000) t(i)""",
    "customers": """SELECT i AS id, 'c' || i || '@example.com' AS email, 'segment ' || hash(i) % 5 AS segment
                    FROM range(500000) t(i)""",
    "shops": "SELECT i AS id, 'city ' || i // 3 AS city, 'country ' || i // 30 AS country FROM range(300) t(i)",
}


def write_tables(folder: str, rows: int) -> None:
    """In a process of its own, since a child inherits its parent's peak memory."""
    copies = [f"COPY ({sql.format(rows=rows)}) TO '{folder}/{name}.csv'" for name, sql in TABLES.items()]
    subprocess.run([sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", ";".join(copies)], check=True)


def measure(*words: str) -> None:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(COMMAND, [COMMAND, *words], os.environ), 0)
    if status:
        raise SystemExit(f"cube {words[0]} failed")
    print(f"cube {words[0]}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB at most", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_tables(folder, int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
        print(f"{sum(path.stat().st_size for path in Path(folder).iterdir()) / 2**20:.0f} MiB of CSV", flush=True)
        measure("init", folder, "--output", f"{folder}/sales.json")
        measure("build", f"{folder}/sales.cube", f"{folder}/sales.json")


if __name__ == "__main__":
    main()
