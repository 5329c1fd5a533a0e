"""Every block in the docs runs. A page's Python makes one program, and its shell one script."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime, timezone
from pathlib import Path

import pyarrow as pa
import pytest
import test_explain
from doc_blocks import BLOCKS, PAGES, ROOT, block_text

import libcube

COMMAND = Path(shutil.which(os.environ.get("CUBE_COMMAND", "cube")) or "cube").absolute()

# The blocks that need more than these tests have: their page, how they start, and what runs them.
ELSEWHERE = [
    ("README.md", "examples/run", ".ci/run"),
    ("README.md", "pip install", "tests/packaging/run"),
    ("docs/c.md", "find_package", "tests/packaging/run"),
    ("docs/c.md", "cc app.c", "tests/packaging/run"),
    ("docs/dashboard.md", "examples/dashboard/run", ".ci/run"),
    ("docs/dashboard.md", "curl", "tests/dashboard/test_curl.py"),
    ("docs/python.md", "cmake --preset", "tests/packaging/run"),
    ("docs/spark.md", "import libcube\nfrom pyspark", "tests/spark/test_spark.py"),
    ("docs/spark.md", "cube-spark", "tests/spark/test_spark.py"),
]
HERE = [b for b in BLOCKS if not any(b.page == page and b.text.startswith(start) for page, start, _ in ELSEWHERE)]

# The files that the pages speak of.
FILES = {
    "exports/sales.csv": "category,revenue\nfood,3.50\ntools,12.00\nfood,4.25\n",
    "orders/1.csv": "day,product_id,from_city,to_city,price,quantity\n2026-01-05,1,1,2,3.50,2\n2026-02-05,2,2,1,12,1\n",
    "products.csv": "id,category,brand\n1,food,acme\n2,tools,zenith\n",
    "cities.csv": "id,country\n1,France\n2,Spain\n",
    "units.csv": "shop,units\nnorth,3\nsouth,4\nnorth,5\n",
}


def of_kind(*kinds):
    return [pytest.param(block, id=block.page) for block in HERE if block.kind in kinds]


def pages_with(*kinds):
    return sorted({block.page for block in HERE if block.kind in kinds})


def run(*words):
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(libcube.__file__).absolute().parents[1]))
    monkeypatch.chdir(tmp_path)


def write_files():
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def test_each_block_is_run():
    assert len(BLOCKS) == sum((ROOT / page).read_text().count("```") for page in PAGES) / 2
    assert [block for block in HERE if block.kind not in ("python", "sh", "console", "sql", "json", "c", "")] == []


@pytest.mark.parametrize(("page", "start", "runner"), ELSEWHERE)
def test_what_is_run_elsewhere(page, start, runner):
    """The runner reads the block from its page, or else has the same commands."""
    script = (ROOT / runner).read_text()
    commands = re.findall(r"(?m)^(.+?) *(?:#.*)?$", block_text(page, start))
    assert (page in script and json.dumps(start) in script) or all(command in script for command in commands)


def run_python(page):
    run(sys.executable, "-c", "\n".join(b.text for b in HERE if (b.page, b.kind) == (page, "python")))


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page):
    run_python(page)


def run_shell(page):
    """`sh` blocks are typed whole. In a `console` block, a line is a command after "$ ", and else its output."""
    script, shown = [f'cube() {{ {shlex.quote(str(COMMAND))} "$@"; }}'], []
    for block in HERE:
        if block.page == page and block.kind in ("sh", "console"):
            for line in block.text.splitlines():
                is_typed = block.kind == "sh" or line.startswith("$ ")
                (script if is_typed else shown).append(line.removeprefix("$ "))
    printed = run("bash", "-eo", "pipefail", "-c", "\n".join(script)).splitlines()
    assert printed == shown or not shown
    return printed


def shell_of_the_command_line(page, _):
    write_files()
    fact = {"name": "orders", "source": "orders/*.csv", "computed": {"net": "price * quantity"}}
    lookup = {"name": "product", "source": "products.csv", "on": {"product_id": "id"}}
    Path("sales.json").write_text(json.dumps({"name": "sales", "fact": fact, "lookups": [lookup]}))
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE orders (id INTEGER); INSERT INTO orders VALUES (1), (2), (3)")
    assert {"acme,7.00", "2", "3"} <= set(run_shell(page))


def shell_of_the_reports(page, monkeypatch):
    Path("sendmail").write_text("#!/bin/sh\ncat > sent\n")
    Path("sendmail").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    with libcube.open("shop.cube") as store:
        model = {"name": "sales", "fact": {"name": "orders"}, "notify": ["ops@example.com"]}
        store.create_cube(model).build({"orders": pa.table({"n": [1]})})
    run_shell(page)
    assert "To: ops@example.com" in Path("sent").read_text()


def shell_of_a_draft(page, _):
    write_files()
    run_shell(page)
    with libcube.open("sales.cube") as store:
        assert store.query("SELECT sum(revenue) FROM sales").fetchall() == [(19.75,)]


SHELLS = {
    "README.md": shell_of_a_draft,
    "docs/command-line.md": shell_of_the_command_line,
    "docs/init.md": shell_of_a_draft,
    "docs/reports.md": shell_of_the_reports,
}


@pytest.mark.parametrize("page", pages_with("sh", "console"))
def test_shell(page, monkeypatch):
    if page in SHELLS:
        SHELLS[page](page, monkeypatch)
    else:
        run_shell(page)


def build_model(store, text):
    write_files()
    Path("model.json").write_text(text)
    return store.create_cube("model.json").build()


@pytest.mark.parametrize("block", of_kind("sql"))
def test_sql(block):
    """A page's queries are for the store that its Python leaves, or else for the cube of docs/model.md."""
    run_python(block.page)
    with libcube.open(next(Path().glob("*.cube"), "new.cube")) as store:
        if not store.cubes():
            build_model(store, block_text("docs/model.md", "{"))
        assert store.query(block.text).fetchall() == store.query(block.text, rows_only=True).fetchall() != []


@pytest.mark.parametrize("block", of_kind("json"))
def test_json(block, empty):
    """A block is a whole model, or some fields of a workflow."""
    if block.text.startswith("{"):
        assert build_model(empty, block.text).rows == 2
        return
    write_files()
    for name in ("sales", "stock"):
        empty.create_cube({"name": name, "fact": {"name": f"{name}_rows", "source": "units.csv"}}).build()
    with closing(sqlite3.connect("etl.db")) as database:
        database.executescript("CREATE TABLE AFTER_ETL_STATUS AS SELECT 'Y' AS ETL_COMPLETED")
    empty.set_callback("release_the_erp", lambda call: None)
    usual = {"name": "nightly", "when": {"times": ["01:00"]}, "steps": [{"update": "sales"}]}
    definition = usual | json.loads(f"{{{block.text}}}")
    definition["when"] |= {"start": "2100-01-01", "every": "1 day"}
    workflow = empty.create_workflow(definition)
    empty.tick(datetime(2100, 1, 1, 23, tzinfo=timezone.utc))
    assert [each.state for each in workflow.runs()] == ["done"]


# The program around a page's C, which goes in at BLOCKS, and what it must print.
PROGRAMS = {
    "docs/c.md": (
        """#include <cube/cube.h>
        #include <stdio.h>
        #include <string.h>
        BLOCKS
        int main(void)
        {
            cube_store *store;
            if (cube_store_open("store", NULL, &store, NULL) != CUBE_OK)
                return 1;
            bool failed = append_file(store, "units.csv", NULL) != CUBE_OK || print_units(store, "north") != CUBE_OK;
            cube_store_close(store);
            return failed;
        }""",
        "9\n",
    ),
    "docs/storage.md": (
        """#include "kernel/kernel.h"
        #include <stdio.h>
        static int64_t read_word(const uint64_t *packed, int64_t min, unsigned width, size_t i)
        {
            BLOCKS
            return word;
        }
        int main(void)
        {
            static int64_t words[1000];
            static uint64_t packed[1024];
            int alike = 0;
            for (unsigned width = 0; width <= 64; width++) {
                for (uint64_t i = 0; i < 1000; i++)
                    words[i] = (int64_t)((width ? i * 0x9e3779b97f4a7c15 >> (64 - width) : 0) - 7);
                kernels()->pack_bits(words, -7, width, 1000, packed);
                for (size_t i = 0; i < 1000; i++)
                    alike += read_word(packed, -7, width, i) == words[i];
            }
            printf("%d\\n", alike);
        }""",
        "65000\n",
    ),
}


@pytest.mark.parametrize("page", pages_with("c"))
def test_c(page, empty):
    """A function that the program does not call fails the build, as each is made static."""
    write_files()
    empty.create_cube({"name": "sales", "fact": {"name": "orders"}}).build(
        {"orders": pa.table({"shop": ["north"], "units": [1]})}
    )
    program, printed = PROGRAMS[page]
    code = "".join(block.text for block in HERE if (block.page, block.kind) == (page, "c"))
    Path("main.c").write_text(program.replace("BLOCKS", re.sub(r"(?m)^(?=\w.*\)\n\{)", "static ", code)))
    build = COMMAND.parent
    flags = re.search(r"(?m)^CMAKE_C_FLAGS:STRING=(.*)", (build / "CMakeCache.txt").read_text())[1].split()
    flags += ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-I{ROOT}/lib"]
    libraries = run("pkg-config", "--libs", "sqlite3", "liblz4", "jansson", "zlib").split()
    run("cc", *flags, "main.c", build / "libcube_internals.a", *libraries, "-pthread", "-lm", "-o", "main")
    assert run("./main") == printed


def refusal(store, fact, sql="", tables=None, **model):
    with pytest.raises(libcube.Error) as caught:
        store.create_cube({"name": "sales", "fact": {"name": "orders"} | fact} | model).build(tables)
        store.query(sql)
    return str(caught.value).replace(f"{Path.cwd()}/", "")


def refusal_of_csv(store, text, sql=""):
    Path("orders.csv").write_text(text)
    return refusal(store, {"source": "orders.csv"}, sql)


def refusal_with_a_note(store):
    return refusal_of_csv(store, "price\n" + "1.5\n" * 410 + "n/a\n", "SELECT sum(price) FROM sales")


def refusal_by_a_rule(store):
    rows = {"id": [7] * 412, "day": [date(2026, 5, 1)] * 412, "shop": ["north"] * 412, "quantity": [1] * 411 + [120]}
    return refusal(store, {"cleansing": {"ranges": {"quantity": [1, 99]}}}, tables={"orders": pa.table(rows)})


def plan(store):
    test_explain.build(store)
    return store.explain("SELECT sum(amount) FROM sales WHERE day >= '2026-02-01'")


# What makes the library say the text of a block that has no kind, by how the block starts.
OUTPUTS = {
    "lookups[0].join": lambda store: refusal(store, {}, lookups=[{"name": "a", "join": "iner", "on": {"b": "c"}}]),
    "orders.csv:3": lambda store: refusal_of_csv(store, "id,day\n1,01/01/2026\n2,01/02/2026\n"),
    '"sum" cannot': refusal_with_a_note,
    'table "orders": row 412': refusal_by_a_rule,
    "Read the cuboid": plan,
}


@pytest.mark.parametrize("block", of_kind(""))
def test_output(block, empty):
    (say,) = [say for start, say in OUTPUTS.items() if block.text.startswith(start)]
    assert block.text.rstrip() in say(empty)


@pytest.mark.parametrize("page", [ROOT / page for page in PAGES], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], path


def test_the_module_is_the_command():
    assert libcube.__version__ in run(sys.executable, "-m", "libcube", "--version")
    assert subprocess.run([sys.executable, "-m", "libcube", "no-such-command"], capture_output=True).returncode == 2
