"""The outbox, and the notifications of jobs. Python's own mail and CSV parsers read what comes out."""

import csv
import email
import email.policy
import io
import os
import random
import re
import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from shop import ORDERS, breaking, model

import libcube

NOW = datetime(2027, 1, 4, tzinfo=timezone.utc)
OPS = ["ops@example.com", "o'neil+cubes@mail.example.org"]
SENDER = "cube@example.com"


def drain(store):
    messages = []
    store.outbox.send(messages.append)
    return messages


def change_catalog(store, sql):
    with closing(sqlite3.connect(Path(store.path, "catalog.db"))) as catalog, catalog:
        catalog.execute(sql)


def fill(store, count, size=1):
    change_catalog(
        store,
        f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) INSERT INTO outbox"
        f" (kind, created, recipients, subject, byte_count, attempts) SELECT 'mail', 0, 'a@b', '', {size}, 0 FROM n",
    )


def parse(message):
    text = message.format(SENDER)
    assert re.fullmatch(rb"([ -~]{0,78}\r\n)+", text)
    assert b"\n." not in text
    parsed = email.message_from_bytes(text.replace(b"\r\n", b"\n"), policy=email.policy.strict)
    assert not any(part.defects for part in parsed.walk())
    return parsed


def attach(store, **columns):
    rows = libcube.query("SELECT * FROM t", tables={"t": pa.table(columns)})
    store.outbox.post(OPS, "Rows", rows=rows)
    return drain(store)[0].attachments[0].text


def test_a_message_waits_until_it_is_confirmed(empty):
    empty.outbox.post(OPS, "First", "Hello\n")
    empty.outbox.post(OPS[0], "Second")
    with libcube.open(empty.path) as other:
        first = other.outbox.claim(NOW)
        assert (first.kind, first.to, first.subject, first.body, first.attempt) == ("mail", OPS, "First", "Hello\n", 1)
        assert abs(first.created - datetime.now(timezone.utc)) < timedelta(minutes=5)
    second = empty.outbox.claim(NOW, hold=30)
    assert [(waiting.to, waiting.held_until - NOW) for waiting in empty.outbox.messages()] == [
        (OPS, timedelta(minutes=10)),
        (OPS[:1], timedelta(seconds=30)),
    ]
    empty.outbox.confirm(second)
    empty.outbox.confirm(second)
    assert empty.outbox.claim(NOW + timedelta(seconds=599)) is None
    again = empty.outbox.claim(NOW + timedelta(seconds=600))
    assert (again.id, again.attempt) == (first.id, 2)
    assert again.format(SENDER) == first.format(SENDER)
    empty.outbox.release(first, "too late", NOW)
    assert [(waiting.error, waiting.held_until - NOW) for waiting in empty.outbox.messages()] == [
        (None, timedelta(minutes=20))
    ]


def test_the_wait_doubles_up_to_an_hour(empty):
    empty.outbox.post(OPS, "Again")
    now, waits = NOW, []
    for _ in range(8):
        empty.outbox.release(empty.outbox.claim(now), "no\r\nanswer", now)
        [waiting] = empty.outbox.messages()
        waits.append((waiting.held_until - now) / timedelta(minutes=1))
        now = waiting.held_until
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60]
    assert waiting.error == "no  answer"


def test_send_tries_each_message_once(empty):
    def deliver(message):
        if message.subject != "good":
            raise {"refused": ConnectionRefusedError, "bug": KeyError}[message.subject]("why")

    for subject in ("refused", "good", "bug", "good"):
        empty.outbox.post(OPS, subject)
    with pytest.raises(KeyError):
        empty.outbox.send(deliver)
    assert empty.outbox.send(deliver) == 1
    assert [waiting.error for waiting in empty.outbox.messages()] == ["ConnectionRefusedError: why", "KeyError: 'why'"]


def test_no_two_hosts_send_one_message(empty):
    def host(_):
        with libcube.open(empty.path) as store:
            return [int(message.subject) for message in drain(store)]

    for number in range(60):
        empty.outbox.post(OPS, str(number))
    with ThreadPoolExecutor(4) as pool:
        assert sorted(number for sent in pool.map(host, range(4)) for number in sent) == list(range(60))


@pytest.mark.parametrize(
    "address",
    [
        *("a@example.com\r\nBcc: b@example.com", "a@example.com\n", "a@example.com,b@example.com", "A <a@example.com>"),
        *("a@example.com> NOTIFY=NEVER", "-oQ@example.com", "|cat@example.com", "/file@example.com", "a%b@example.com"),
        *("", "a", "@example.com", "a@", "a@b@c", "a..b@example.com", "a@example.com.", "é@example.com"),
        *("a" * 65 + "@example.com", "a@" + "b" * 253),
    ],
)
def test_only_bare_addresses_pass(empty, address):
    with pytest.raises(libcube.UsageError, match="not one bare mail address"):
        empty.outbox.post([OPS[0], address], "Hello")
    with pytest.raises(libcube.ModelError, match=r"notify\[0\]: .* not one bare mail address"):
        empty.create_cube(model() | {"notify": [address]})
    empty.outbox.post(OPS, "Hello")
    with pytest.raises(libcube.UsageError, match="not one bare mail address"):
        empty.outbox.claim().format(address)


def test_text_stays_text_in_mail(empty):
    draws = random.Random(8)
    pieces = ["a", "Bcc: b@example.com", "\r\n", "\n", "\r", "\n.\n", "--=_part", "=?utf-8?Q?=0A?=", "é", "😀", "\x85"]
    pieces += ["\u2028", '"', ";", "../", "x" * 70]
    for _ in range(60):
        subject, body = ("S" + "".join(draws.choices(pieces, k=draws.randrange(8))) + "E" for _ in range(2))
        empty.outbox.post(OPS, subject, body, libcube.query("SELECT ? AS cell", [body]))
        [message] = drain(empty)
        line = re.sub("[\r\n\x85\u2028]", " ", subject)
        assert message.subject == line.encode()[:250].decode(errors="ignore")
        parsed = parse(message)
        headers = ["From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted", "MIME-Version", "Content-Type"]
        assert parsed.keys() == headers
        assert [address.addr_spec for address in parsed["To"].addresses] == OPS
        assert parsed["Subject"] == message.subject
        assert parsed["Date"].datetime == message.created.replace(microsecond=0)
        assert parsed.get_body().get_content() == re.sub("(?<!\r)\n", "\r\n", body)
        [part] = parsed.iter_attachments()
        assert re.fullmatch(r"\w+\.csv", part.get_filename(), re.ASCII)
        assert (part.get_filename(), part.get_content()) == message.attachments[0]


def test_a_message_with_no_attachment_has_one_part(empty):
    empty.outbox.post(OPS, "")
    parsed = parse(empty.outbox.claim())
    assert (parsed.get_content_type(), parsed.get_content(), parsed["Subject"]) == ("text/plain", "", "")


def test_csv_keeps_values(empty):
    columns = {
        "n": [-5, None],
        "d": [Decimal("-1.50"), Decimal("2.00")],
        "f": [-0.5, float("-inf")],
        "day": [date(2027, 1, 4), None],
        "=t": ['a "b", c-d', ""],
    }
    lines = ['"n","d","f","day","\'=t"', '-5,-1.50,-0.5,2027-01-04,"a ""b"", c-d"', ',2.00,"\'-inf",,""', ""]
    assert attach(empty, **columns) == "\r\n".join(lines)
    assert attach(empty, t=["é\0"]) == '\ufeff"t"\r\n"é\ufffd"\r\n'


def test_no_cell_is_a_formula_whatever_the_separator(empty):
    draws = random.Random(9)
    pieces = [*'=+-@;,\t\r\n" a', "\uff1d", "\xa0", "1+1"]
    cells = ["".join(draws.choices(pieces, k=draws.randrange(6))) for _ in range(4000)]
    text = attach(empty, a=cells[::2], b=cells[1::2]).removeprefix("\ufeff")
    for separator in ",;\t":
        read = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        assert not [cell for cell in read if cell.strip().startswith(tuple("=+-@\uff1d"))]
        if separator == ",":
            assert [cell.replace("'", "") for cell in read[2:]] == cells


def test_limits(empty):
    with pytest.raises(libcube.UsageError, match="1 to 100 addresses"):
        empty.outbox.post([], "Hello")
    with pytest.raises(libcube.UsageError, match="limit of 16 MiB"):
        attach(empty, t=["x" * 2**20] * 17)
    with pytest.raises(libcube.UsageError, match="held for"):
        empty.outbox.claim(hold=float("nan"))
    with pytest.raises(libcube.UsageError, match="aware"):
        empty.outbox.claim(datetime(2027, 1, 4))
    fill(empty, 16, 2**24)
    empty.close()
    # The catalog becomes as large as if it held them. With 0 for its count of pages, SQLite goes by the file.
    with Path(empty.path, "catalog.db").open("r+b") as catalog:
        catalog.truncate(2**28 + 2**20)
        catalog.seek(28)
        catalog.write(bytes(4))
    with libcube.open(empty.path) as full, pytest.raises(libcube.StoreError, match="the outbox is full"):
        full.outbox.post(OPS, "Hello")


def test_a_damaged_message_blocks_no_other(empty):
    empty.outbox.post(OPS, "First")
    empty.outbox.post(OPS, "Second")
    change_catalog(empty, "UPDATE outbox SET recipients = 'other@example.com' WHERE id = 1")
    with pytest.raises(libcube.StoreError, match="message 1 of the outbox is damaged"):
        empty.outbox.claim()
    assert [message.subject for message in drain(empty)] == ["Second"]


def test_a_store_of_an_older_format_has_nothing(tmp_path):
    zipfile.ZipFile(Path(__file__).with_name("format_2.zip")).extractall(tmp_path)
    with libcube.open(next(tmp_path.rglob("catalog.db")).parent, read_only=True, warm=True) as store:
        assert store.outbox.messages() == store.users() == store.saved() == []
        assert all(store.task_switches().values())
        with pytest.raises(libcube.StoreError, match="has no question"):
            store.user("ann").answer("total")
        with pytest.raises(libcube.StoreError, match="read-only"):
            store.outbox.claim()


def test_the_end_of_each_job_notifies(empty):
    cube = empty.create_cube(model() | {"notify": OPS})
    cube.clone("copy")
    empty.create_cube(model() | {"name": "quiet", "notify": []}).build({"orders": ORDERS})
    built = cube.build({"orders": ORDERS})
    with pytest.raises(libcube.SourceError):
        cube.append(breaking({"orders": ORDERS}))
    cube.jobs()[-1].resume({"orders": ORDERS})
    empty.cube("copy").build({"orders": ORDERS})
    messages = drain(empty)
    subjects = ["sales: build done", "sales: append failed", "sales: append done", "copy: build done"]
    assert [(message.kind, message.to, message.subject) for message in messages] == [("job", OPS, s) for s in subjects]
    assert f"Job: {built.id}\n" in messages[0].body
    assert "Rows: 3\n" in messages[0].body
    assert "the line went dead" in messages[1].body


def test_alter_notifies_the_new_addresses_unless_it_is_a_dry_run(store):
    cube = store.cube("sales")
    cube.alter(model() | {"notify": OPS})
    cube.alter(model() | {"notify": OPS[:1]}, dry_run=True)
    assert [(message.to, message.subject) for message in drain(store)] == [(OPS, "sales: alter done")]


def test_a_job_whose_process_died_notifies_once(empty):
    cube = empty.create_cube(model() | {"notify": OPS})
    code = f"""import libcube, os
libcube.open({empty.path!r}).cube("sales").build({{"orders": libcube.query(
    "SELECT DATE '2026-01-01' AS day, 'a' AS shop, 1 AS amount")}}, progress=lambda _: os._exit(9))"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    [message] = drain(empty)
    assert message.subject == "sales: build failed"
    assert "the process ended before the job did" in message.body
    under_way = []
    cube.build({"orders": ORDERS}, progress=lambda progress: under_way.extend(drain(empty)))
    assert [message.subject for message in under_way + drain(empty)] == ["sales: build done"]


def test_a_full_outbox_stops_no_job(empty):
    cube = empty.create_cube(model() | {"notify": OPS})
    fill(empty, 9999)
    for _ in range(3):
        cube.append({"orders": ORDERS})
    assert [waiting.kind for waiting in empty.outbox.messages()[9998:]] == ["mail", "job", "overflow"]


def cube_command(*words, status=0):
    run = subprocess.run([os.environ.get("CUBE_COMMAND", "cube"), *words], capture_output=True, text=True)
    assert run.returncode == status, run.stderr
    return run.stdout + run.stderr


def test_the_command_hands_messages_to_a_program(empty):
    cube_command("post", empty.path, "Größe", "Hello\n", *OPS)
    sent = cube_command("send", empty.path, SENDER, "--", "sh", "-c", 'echo "X-To: $*"; cat', "sendmail")
    parsed = email.message_from_string(sent, policy=email.policy.strict)
    assert (parsed["X-To"], parsed["Subject"], parsed.get_content()) == (" ".join(OPS), "Größe", "Hello\r\n")
    for program, cause in [("false", "false ended with exit status 1"), ("./missing", "cannot run ./missing")]:
        cube_command("post", empty.path, "Stuck", "", *OPS)
        assert cause in cube_command("send", empty.path, SENDER, program, status=1)
        assert cause in cube_command("outbox", empty.path)
        [waiting] = empty.outbox.messages()
        cube_command("confirm", empty.path, str(waiting.id))
    assert cube_command("outbox", empty.path, "--json") == "[]\n"
