"""Builds a cube from a CSV file that it makes up, asks it with and without its cuboids, and keeps it current."""

import csv
import random
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import libcube

SQL = "SELECT brand, sum(price) AS revenue FROM sales WHERE shop = ? GROUP BY brand ORDER BY revenue DESC"


def write_orders(path: Path, count: int) -> None:
    draw = random.Random(1)
    days = [date(2026, 1, 1) + timedelta(day) for day in range(365)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["day", "shop", "brand", "price"])
        for _ in range(count):
            shop = draw.choice(["north", "south", "east", "west"])
            brand = draw.choice(["acme", "zenith", "orbit"])
            writer.writerow([draw.choice(days), shop, brand, f"{draw.uniform(1, 50):.2f}"])


def time_query(store: libcube.Store, rows_only: bool) -> None:
    runs = 100
    start = time.perf_counter()
    for _ in range(runs):
        result = store.query(SQL, ["north"], rows_only=rows_only)
        result.fetchall()
    microseconds = (time.perf_counter() - start) / runs * 1e6
    print(f"{microseconds:8,.0f} µs, from {result.plan.cells_read:,} cuboid cells and {result.plan.rows_read:,} rows")


def main(folder: Path) -> None:
    write_orders(folder / "orders.csv", 200_000)
    model = {
        "name": "sales",
        "fact": {"name": "orders", "source": folder / "orders.csv"},
        "dimensions": ["day", "shop", "brand"],
        "measures": {"revenue": "sum(price)"},
        "aggregation_groups": [{"include": ["day", "shop", "brand"]}],
    }
    # With the result cache, a repeated query would take no time either way.
    with libcube.open(folder / "shop.cube", result_cache=0) as store:
        cube = store.create_cube(model)
        start = time.perf_counter()
        job = cube.build()
        milliseconds = (time.perf_counter() - start) * 1e3
        print(f"Built {len(cube.cuboids())} cuboids from {job.rows:,} rows in {milliseconds:.0f} ms\n")
        print(SQL, store.query(SQL, ["north"]), sep="\n")
        time_query(store, rows_only=False)
        time_query(store, rows_only=True)

        with (folder / "orders.csv").open("a") as file:
            file.write("2027-01-01,north,nova,9.99\n")
        print(f"\nThe file grew, and update loaded {cube.update().rows} row")
        print(store.query(SQL, ["north"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
