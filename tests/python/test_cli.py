"""The `cube` command, run as a user runs it: in pipes and on a terminal."""

from __future__ import annotations

import csv
import email
import email.policy
import fcntl
import io
import json
import os
import pty
import re
import select
import shlex
import signal
import sqlite3
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

COMMAND = os.environ.get("CUBE_COMMAND", "cube")
if os.sep in COMMAND:
    COMMAND = os.path.abspath(COMMAND)

PATIENCE = 60  # seconds, after which a command is taken to hang
ORDERS = "day,brand,price\n2026-01-05,Acme,12.50\n2026-01-20,Bolt,7.25\n2026-02-03,Acme,100.00\n"
MODEL = {
    "name": "sales",
    "fact": {"name": "orders", "source": "orders.csv", "partition": {"column": "day", "by": "month"}},
    "dimensions": ["day", "brand"],
    "measures": {"revenue": "sum(price)"},
    "aggregation_groups": [{"include": ["day", "brand"]}],
}
BY_BRAND = "SELECT brand, sum(price) AS revenue FROM sales GROUP BY brand ORDER BY brand"
BY_BRAND_CSV = "brand,revenue\nAcme,112.50\nBolt,7.25\n"


def run(*words: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([COMMAND, *words], input=stdin.encode(), capture_output=True, timeout=PATIENCE, check=False)


def output(*words: str, stdin: str = "") -> str:
    done = run(*words, stdin=stdin)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def records(*words: str) -> Any:
    return json.loads(output(*words, "--json"), parse_float=Decimal, parse_constant=pytest.fail)


def complaint(status: int, *words: str) -> str:
    done = run(*words)
    assert (done.returncode, done.stdout) == (status, b"")
    return done.stderr.decode()


def take_terminal() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Screen:
    """The far end of a command's terminal."""

    def __init__(self, descriptor: int, process: subprocess.Popen[bytes]) -> None:
        self.descriptor = descriptor
        self.process = process
        self.unread = b""

    def type(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def read_more(self) -> bool:
        assert select.select([self.descriptor], [], [], PATIENCE)[0], self.unread
        try:
            more = os.read(self.descriptor, 65536)
        except OSError:
            return False
        self.unread += more
        return bool(more)

    def expect(self, text: str) -> None:
        while text.encode() not in self.unread:
            assert self.read_more(), self.unread
        self.unread = self.unread.split(text.encode(), 1)[1]

    def await_prompt(self, prompt: str = "cube> ") -> None:
        """Waits until the shell is asleep in its read, since it prints the prompt a moment before."""
        self.expect(prompt)
        state = Path(f"/proc/{self.process.pid}/stat")
        while state.read_text().rsplit(")", 1)[1].split()[0] == "R":
            time.sleep(0.001)

    def finish(self, status: int = 0) -> str:
        while self.read_more():
            pass
        assert self.process.wait(PATIENCE) == status, self.unread
        return self.unread.decode().replace("\r\n", "\n")


@contextmanager
def terminal(*words: str, columns: int = 80, stdout: int | None = None) -> Iterator[Screen]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    process = subprocess.Popen(
        [COMMAND, *words],
        stdin=theirs,
        stdout=theirs if stdout is None else stdout,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    os.close(theirs)
    try:
        yield Screen(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def shown(*words: str, columns: int = 80) -> list[str]:
    with terminal(*words, columns=columns) as screen:
        return screen.finish().splitlines()


@pytest.fixture(autouse=True)
def _workplace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUBE_HISTORY", str(tmp_path / "history"))
    monkeypatch.setenv("TERM", "xterm")
    Path("orders.csv").write_text(ORDERS)
    Path("sales.json").write_text(json.dumps(MODEL))


@pytest.fixture
def shop() -> str:
    assert output("build", "shop", "sales.json").startswith("Built sales from 3 rows.")
    return "shop"


def test_help_covers_every_command() -> None:
    overview = output("--help")
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    names = re.findall(r"^  (\w+) ", overview, re.MULTILINE)
    assert {"build", "append", "resume", "query", "backup"} < set(names)
    for name in names:
        assert f"`{name}" in manual
        assert output(name, "--help").startswith(f"Usage: cube {name} ")
    assert output("help", "query") == output("query", "-h")
    assert output("--version").startswith("cube 0.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage: cube COMMAND"),
        (["qeury"], 'did you mean "query"?'),
        (["--json", "query"], "options come after the command"),
        (["query", "--jsno", "SELECT 1"], 'did you mean "--json"?'),
        (["query"], "needs [STORE] SQL"),
        (["query", "."], "the SQL is missing"),
        (["query", "shop", "SELECT", "1"], 'unexpected "1"'),
        (["query", "SELECT 1", "--threads"], "--threads needs N"),
        (["query", "SELECT 1", "--threads=-1"], 'cannot be "-1"'),
        (["query", "SELECT 1", "--memory-limit", "2 bananas"], "such as 500MB"),
        (["query", "SELECT 1", "--timeout", "nan"], 'cannot be "nan"'),
        (["query", "SELECT 1", "--json=yes"], "takes no value"),
        (["query", "SELECT 1", "--table", "orders.csv"], "NAME=SOURCE"),
        (["query", "SELECT 1", "--param", "1", "--named", "a=1"], "not both"),
        (["history", "shop", "--on", "--off"], "not both"),
        (["history", "shop", "sales", "--on"], "leave out CUBE"),
        (["history", "shop", "--min-seconds", "1s"], "--min-seconds cannot be"),
        (["confirm", "shop", "first"], "MESSAGE must be an id"),
        (["forget", "shop", "ann", "query"], "NAME is missing"),
        (["plan", "sales.json", "--spreadsheet"], "no CSV"),
        (["workflow", "drop", "shop", "w", "--variable", "a=1"], "takes --variable"),
        (["cubes", "shop", "--param", "1"], "does not take --param"),
        (["append", "shop", "sales", "--since", "1"], "does not take --since"),
        (["delete", "shop", "sales", "true", "--scope", "a=1"], "does not take --scope"),
        (["delete", "shop", "sales"], "needs STORE CUBE CONDITION"),
        (["merge", "shop", "sales", "--start"], "--start needs VALUE"),
        (["resume", "shop", "last"], 'JOB cannot be "last"'),
        (["discard", "shop", "1.5"], 'JOB cannot be "1.5"'),
    ],
)
def test_wrong_usage(words: list[str], message: str) -> None:
    assert message in complaint(2, *words)


def test_query_with_every_option(shop: str) -> None:
    assert output("query", shop, BY_BRAND) == BY_BRAND_CSV
    assert output("query", shop, "-", stdin=BY_BRAND + ";\n") == BY_BRAND_CSV
    assert output("query", shop, "-- by brand\n" + BY_BRAND) == BY_BRAND_CSV
    limits = ["--threads=1", "--memory-limit", "1GiB", "--timeout", "60"]
    assert output("query", *limits, "--", shop, BY_BRAND) == BY_BRAND_CSV
    assert b"rows read: 0," in run("query", shop, BY_BRAND, "--timer").stderr
    assert b"rows read: 3," in run("query", shop, BY_BRAND, "--timer", "--rows-only").stderr
    assert "cuboid" in output("explain", shop, BY_BRAND)
    assert "prise" in complaint(1, "query", shop, "SELECT sum(prise) FROM sales")


def test_build_again_from_another_table(shop: str) -> None:
    Path("more.csv").write_text(ORDERS + "2026-03-01,Core,1.00\n")
    (job,) = records("build", shop, "sales", "--table", "orders=more.csv")
    assert (job["state"], job["rows"]) == ("done", 4)
    assert output("query", shop, BY_BRAND) == BY_BRAND_CSV + "Core,1.00\n"
    assert "absent.csv" in complaint(1, "build", shop, "sales", "--table", "orders=absent.csv")
    assert output("build", shop, "sales.json").startswith("Built sales from 3 rows.")


@pytest.mark.parametrize(
    "words", [["query", "SELECT 1"], ["shell"], ["cubes"], ["check"], ["build", "sales"], ["build", "absent.json"]]
)
def test_a_failure_makes_no_store(words: list[str]) -> None:
    assert complaint(1, words[0], "typo", *words[1:]).startswith("cube: ")
    assert not Path("typo").exists()


def test_listings(shop: str) -> None:
    assert [(cube["model"]["name"], cube["rows"]) for cube in records("cubes", shop)] == [("sales", 3)]
    assert [(part["start"], part["rows"]) for part in records("segments", shop)] == [
        ("2026-01-01", 2),
        ("2026-02-01", 1),
    ]
    assert ["brand"] in [cuboid["dimensions"] for cuboid in records("cuboids", shop, "sales")]
    assert [job["state"] for job in records("jobs", shop)] == ["done"]


def test_create(shop: str) -> None:
    assert "already exists" in complaint(1, "create", shop, "sales.json")
    assert output("create", shop, "sales.json", "--exist-ok") == ""
    Path("stock.json").write_text(json.dumps({**MODEL, "name": "stock"}))
    assert output("create", shop, "stock.json") == ""
    assert [cube["built"] for cube in records("cubes", shop)] == [True, False]
    assert "has 2 cubes" in complaint(1, "jobs", shop)


def test_check_names_the_damaged_file(shop: str) -> None:
    assert output("check", shop) == "ok\n"
    victim = next(Path(shop).glob("*.segment"))
    victim.chmod(0o644)
    victim.write_bytes(victim.read_bytes()[:-1])
    assert victim.name in complaint(1, "check", shop)


@pytest.mark.parametrize(
    ("condition", "word", "count"),
    [
        ("price > ?", "12.49", 2),
        ("price > ?", "-1", 3),
        ("price < ?", "1e1", 1),
        ("day >= ?", "2026-01-20", 2),
        ("day < ?", "2026-01-05 00:00:01", 1),
        ("brand = ?", "Acme", 2),
        ("brand = ?", "x' OR 'a' = 'a", 0),
        ("brand = ?", "null", 0),
        ("(price > 50) = ?", "true", 1),
    ],
)
def test_parameter_in_a_filter(condition: str, word: str, count: int) -> None:
    sql = f"SELECT count(*) AS n FROM t WHERE {condition}"
    assert records("query", "--table", "t=orders.csv", sql, "--param", word) == [{"n": count}]


@pytest.mark.parametrize(("word", "value"), [("7", 7), ("007", "007"), ("'7'", "7"), ("", ""), ("1.", "1.")])
def test_parameter_spelling(word: str, value: object) -> None:
    assert records("query", "SELECT ? AS v", "--param", word) == [{"v": value}]


def test_csv_quoting() -> None:
    sql = """SELECT NULL AS a, '' AS b, 'x,y' AS "c,", 'say "hi"' AS d, 'one\r\ntwo' AS e, ' pad' AS f"""
    assert output("query", sql) == 'a,b,"c,",d,e,f\n,"","x,y","say ""hi""","one\r\ntwo"," pad"\n'


def test_csv_of_many_batches_reads_back_the_same() -> None:
    rows = "k,v\n" + "".join(f"{i},text {i}\n" for i in range(10_000))
    Path("many.csv").write_text(rows)
    assert output("query", "--table", "t=many.csv", "SELECT k, v FROM t ORDER BY k") == rows


def test_json_escapes_text() -> None:
    text = 'a"b\\c\n\x01é'
    assert records("query", "SELECT ? AS v, NULL AS n", "--param", text) == [{"v": text, "n": None}]
    assert 'named "a"' in complaint(1, "query", "SELECT 1 AS a, 2 AS a", "--json")


def test_json_numbers_are_exact_and_valid() -> None:
    sql = "SELECT 1234567890123456.78 AS d, CAST('nan' AS float) AS n, CAST('-inf' AS float) AS i"
    assert records("query", sql) == [{"d": Decimal("1234567890123456.78"), "n": "NaN", "i": "-Infinity"}]
    assert records("query", "--table", "t=orders.csv", "SELECT brand FROM t WHERE price < 0") == []


@pytest.mark.parametrize("words", [["query", "SELECT 1"], ["--help"]])
def test_a_full_disk_is_a_failure(words: list[str]) -> None:
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([COMMAND, *words], stdout=full, stderr=subprocess.PIPE, timeout=PATIENCE, check=False)
    assert done.returncode == 1
    assert b"No space left" in done.stderr


def test_table_aligns_wide_and_control_characters() -> None:
    sql = "SELECT '東京' AS c, 7 AS total, ? AS note, NULL AS z"
    assert shown("query", sql, "--param", "a\x1b[2J\n\u202e") == [
        "c     total  note                z",
        "────  ─────  ──────────────────  ────",
        "東京      7  a\\x1b[2J\\n\\u{202e}  NULL",
        "(1 row)",
    ]


def test_table_cuts_text_but_not_numbers() -> None:
    lines = shown("query", "SELECT ? AS t, 123456789012345678 AS n", "--param", "x" * 100, columns=40)
    assert lines[2] == "x" * 19 + "…  123456789012345678"


def test_table_abbreviates_long_results() -> None:
    Path("many.csv").write_text("k\n" + "".join(f"{i}\n" for i in range(100)))
    words = ["query", "--table", "t=many.csv", "SELECT k FROM t ORDER BY k"]
    lines = shown(*words, "--max-rows", "4")
    assert lines[2:-1] == [" 0", " 1", " ⋮", "98", "99"]
    assert lines[-1].startswith("(100 rows, 4 shown")
    assert len(shown(*words, "--max-rows", "0")) == 103


def test_ctrl_c_cancels_a_build(shop: str) -> None:
    with closing(sqlite3.connect("long.db")) as database:
        database.execute(
            "CREATE VIEW orders AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e7)"
            " SELECT '2026-01-05' AS day, 'Acme' AS brand, i AS price FROM n"
        )
    before = sorted(Path(shop).glob("*.segment"))
    with terminal("build", shop, "sales", "--table", 'orders={"sqlite": "long.db", "table": "orders"}') as screen:
        while len(records("jobs", shop)) < 2:
            assert screen.process.poll() is None
        screen.type("\x03")
        assert "the build was cancelled" in screen.finish(1)
    assert sorted(Path(shop).glob("*.segment")) == before
    assert output("query", shop, BY_BRAND) == BY_BRAND_CSV


@pytest.mark.parametrize(("command", "report"), [("build", "Built sales"), ("append", "Appended to sales")])
def test_a_job_draws_a_bar_on_a_terminal(command: str, report: str) -> None:
    lines = shown(command, "shop", "sales.json")
    assert any(line.startswith("[") and "%" in line for line in lines)
    assert report in lines[-1]


def revenue(store: str) -> str:
    return output("query", store, "SELECT sum(price) FROM sales").split("\n")[1]


def test_append_update_and_refresh(shop: str) -> None:
    Path("more.csv").write_text("day,brand,price\n2026-01-25,Core,1.00\n2026-02-25,Core,2.00\n")
    more = [shop, "sales", "--table", "orders=more.csv"]
    assert output("append", *more, "--batch-id", "b1", "--materialise").startswith("Appended to sales: 2 rows.")
    (job,) = records("append", *more, "--batch-id=b1")
    assert (job["kind"], job["rows"], job["summary"]["batch_known"]) == ("append", 0, True)
    assert job["steps"][0].keys() == {"name", "seconds", "rows"}
    Path("orders.csv").write_text(ORDERS + "2026-03-01,Acme,0.25\n")
    assert output("update", shop, "sales.json").startswith("Updated sales with 1 row.")
    assert revenue(shop) == "123.00"
    output("refresh", *more, "--start", "2026-01-10", "--end", "2026-02-01")
    assert revenue(shop) == "115.75"
    assert "key" in complaint(1, "update", shop, "sales", "--since", "2026-01-01")


def test_adjust_and_reload() -> None:
    Path("brands.csv").write_text("brand,owner\nAcme,Ann\n")
    Path("refunds.csv").write_text("day,price\n2026-01-05,-2.50\n")
    lookup = {"name": "brands", "source": "brands.csv", "on": {"orders.brand": "brand"}}
    fact = MODEL["fact"] | {"key": ["day"], "adjustable": ["price"]}
    Path("sales.json").write_text(json.dumps(MODEL | {"fact": fact, "lookups": [lookup]}))
    output("build", "shop", "sales.json")
    (job,) = records("adjust", "shop", "sales", "refunds.csv", "--batch-id", "refunds")
    assert job["summary"]["amounts"] == {"price": "-2.50"}
    Path("sold.csv").write_text("brand;owner\nBolt;Bo\n")
    owned = ["query", "shop", "SELECT owner, sum(price) AS s FROM sales WHERE owner <> '' GROUP BY 1"]
    output("reload", "shop", "sales", "brands", '{"csv": "sold.csv", "delimiter": ";"}')
    assert output(*owned) == "owner,s\nBo,7.25\n"
    output("reload", "shop", "sales", "brands")
    assert output(*owned) == "owner,s\nAnn,110.00\n"


def test_delete_vacuum_merge_and_purge(shop: str) -> None:
    assert output("delete", shop, "sales", "price < ?", "--param", "10.5").startswith("Deleted from sales: 1 row.")
    assert output("vacuum", shop, "sales").startswith("Vacuumed sales.")
    assert output("vacuum", shop) == ""
    assert records("merge", shop, "sales", "--end", "2026-02-01")[0]["rows"] == 0
    assert output("merge", shop, "sales").startswith("Merged sales: 2 rows.")
    assert (len(records("segments", shop)), revenue(shop)) == (1, "112.50")
    output("purge", shop, "sales")
    assert records("segments", shop) == []


def test_life_cycle_and_backup(shop: str) -> None:
    assert output("disable", shop, "sales") == ""
    assert "disabled" in complaint(1, "query", shop, BY_BRAND)
    assert [cube["enabled"] for cube in records("enable", shop, "sales")] == [True]
    assert [cube["name"] for cube in records("clone", shop, "sales", "trial")] == ["sales", "trial"]
    assert output("backup", shop, "copy") == ""
    assert [cube["name"] for cube in records("drop", shop, "sales")] == ["trial"]
    assert output("query", "copy", BY_BRAND) == BY_BRAND_CSV
    for words in (["drop", "typo", "sales"], ["merge", "typo", "sales"], ["vacuum", "typo"], ["discard", "typo", "1"]):
        assert "typo" in complaint(1, *words)
    assert not Path("typo").exists()


def test_resume_and_discard(shop: str) -> None:
    for _ in range(2):
        assert "late.csv" in complaint(1, "append", shop, "sales", "--table", "orders=late.csv")
    first, second = (str(job["id"]) for job in records("jobs", shop) if job["state"] == "failed")
    Path("late.csv").write_text(ORDERS)
    assert output("resume", shop, first).startswith(f"Finished job {first}: 3 rows.")
    assert records("discard", shop, second)[0]["state"] == "discarded"
    assert revenue(shop) == "239.50"
    assert "999" in complaint(1, "resume", shop, "999")


def test_shell_splits_a_script(shop: str) -> None:
    script = """
        -- it's a comment; really
        SELECT 'a;''b' AS "x;y"; ; SELECT /* ; /* ; */ ; */ 2
        AS two;
        .mode json
        SELECT '
.quit' AS v"""
    assert output("shell", shop, stdin=script) == 'x;y\na;\'b\ntwo\n2\n[\n{"v":"\\n.quit"}\n]\n'


def test_shell_commands(shop: str) -> None:
    for name in ["cubes", "segments", "cuboids", "jobs"]:
        assert output("shell", shop, stdin=f".{name};\n.quit\nnonsense;") == output(name, shop)
    assert output("shell", shop, stdin=f".explain {BY_BRAND}\n") == output("explain", shop, BY_BRAND)
    assert ".timer" in output("shell", shop, stdin=".help\n")
    assert run("shell", shop, stdin=".timer on\nSELECT 1;\n.timer off\nSELECT 1;").stderr.count(b"Time:") == 1


@pytest.mark.parametrize("mistake", ["SELEC 2;", ".cubs", ".mode xml", ".quit now"])
def test_shell_stops_a_script_at_its_first_error(shop: str, mistake: str) -> None:
    done = run("shell", shop, stdin=f"SELECT 1 AS a;\n{mistake}\nSELECT 3 AS c;\n")
    assert (done.returncode, done.stdout) == (1, b"a\n1\n")
    assert b"stopped at line 2" in done.stderr


@pytest.mark.parametrize("stdout", [None, subprocess.DEVNULL], ids=["editing", "plain"])
def test_shell_outlives_errors_and_ctrl_c(shop: str, stdout: int | None) -> None:
    with terminal("shell", shop, "--timer", stdout=stdout) as screen:
        screen.await_prompt()
        screen.type("SELEC 1;\n")
        screen.expect("cube: ")
        screen.await_prompt()
        screen.type("SELECT 'open\n")
        screen.await_prompt("  ... ")
        screen.type("\x03")
        screen.await_prompt()
        screen.type("SELECT 1;\n")
        screen.expect("Time:")
        screen.await_prompt()
        screen.type("\x04")
        assert "cube: " not in screen.finish()


def test_alter_and_its_dry_run(shop: str, tmp_path: Path) -> None:
    path = tmp_path / "changed.json"
    path.write_text(json.dumps(MODEL | {"measures": {"dearest": "max(price)"}}))
    assert "alter the cube" in run("build", shop, str(path)).stderr.decode()
    assert re.match(
        r'Would alter sales\. .*"aggregates_built": \["max\(price\)"\]', output("alter", shop, str(path), "--dry-run")
    )
    assert run("query", shop, "SELECT measure(dearest) FROM sales").returncode == 1
    assert output("alter", shop, str(path)).startswith("Altered sales.")
    assert output("query", shop, "SELECT measure(dearest) AS most FROM sales") == "most\n100.00\n"


@pytest.mark.parametrize("threads", ["1", "3"])
def test_long_results_keep_their_order_in_every_format(threads: str) -> None:
    rows = [(number, "x" * (number % 7) + '"' * (number == 59_000)) for number in range(1, 60_001)]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([("n", "label"), *rows])
    words = "query", "--table", "t=t.csv", "SELECT * FROM t ORDER BY n", "--threads", threads
    assert [(each["n"], each["label"]) for each in records(*words)] == rows
    assert [(int(n), label) for n, label in list(csv.reader(io.StringIO(output(*words))))[1:]] == rows
    lines = output(*words, "--format", "table", "--max-rows", "0").splitlines()
    assert lines[2:] == [*(f"{number:5}  {label}" for number, label in rows), "(60000 rows)"]


def test_text_stays_text_in_a_spreadsheet() -> None:
    sql = """SELECT '=1+1' AS "@a", 'é;-"x' AS b, -5 AS c, NULL AS d"""
    assert output("query", sql, "--spreadsheet") == '\ufeff"\'@a","b","c","d"\r\n"\'=1+1","é;\'-""x",-5,\r\n'
    assert output("query", sql) == '@a,b,c,d\n=1+1,"é;-""x",-5,\n'
    with open("answer.csv", "w") as file, terminal("query", sql, stdout=file.fileno()) as screen:
        screen.expect("use --spreadsheet")


def test_init_prints_a_command_that_a_shell_takes_literally() -> None:
    name = "it's `a` $b"
    advice = output("init", "orders.csv", "--name", name).rpartition("To build it: ")[2]
    assert shlex.split(advice) == ["cube", "build", f"{name}.cube", f"{name}.json"]


def test_named_parameters_and_a_table_beside_the_store(shop: str) -> None:
    Path("rates.csv").write_text("brand,rate\nAcme,2\nBolt,3\n")
    sql = "SELECT sum(price * rate) AS paid FROM sales JOIN rates USING (brand) WHERE day < :end AND :end > day"
    assert output("query", shop, sql, "--table", "rates=rates.csv", "--named", "end=2026-02-01") == "paid\n46.75\n"


def test_scopes_with_alternatives(shop: str) -> None:
    sql = "SELECT count(*) AS n FROM sales"
    either = "--scope-any", "day=2026-01-05", "--scope-any", "DAY=2026-01-20"
    assert output("query", shop, sql, *either) == "n\n2\n"
    assert output("query", shop, sql, *either, "--scope", "brand=Acme") == "n\n1\n"
    assert output("query", shop, sql, "--scope", "brand=Acme", "--scope", "brand=Bolt") == "n\n0\n"
    assert output("shell", shop, *either, "--result-cache", "0", stdin=sql) == "n\n2\n"


def test_post_attaches_an_answer(shop: str) -> None:
    output("post", shop, "brands", "", "ann@example.com", "--attach", BY_BRAND)
    mail = output("send", shop, "cube@example.com", "--", "sh", "-c", "cat")
    [attachment] = email.message_from_string(mail, policy=email.policy.default).iter_attachments()
    assert attachment.get_content() == '"brand","revenue"\r\n"Acme",112.50\r\n"Bolt",7.25\r\n'


def test_the_shell_limits_the_rows_of_a_table(shop: str) -> None:
    assert "(3 rows, 2 shown" in output("shell", shop, stdin=".mode table\n.rows 2\nSELECT brand FROM sales")


def test_variables_are_typed_as_they_are_spelt(shop: str) -> None:
    values = {"a": "x", "b": None, "c": True, "d": 7}
    Path("w.json").write_text(json.dumps({"name": "w", "variables": dict.fromkeys(values, 0), "steps": [{"warm": {}}]}))
    output("workflow", "create", shop, "w.json")
    output("workflow", "run", shop, "w")
    [run] = records(
        "workflow", "run", shop, "w", *(f"--variable={word}" for word in ("a=x", "b=null", "c=true", "d=7"))
    )
    assert (run["id"], {name: run["variables"][name] for name in values}) == (2, values)
