"""The host's loops: schedules by the real clock, and mail to a real server."""

import contextlib
import csv
import email
import email.policy
import socket
import sqlite3
import ssl
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from serving import Server, eventually


class Mailbox:
    def __init__(self):
        self.envelopes = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("full@"):
            return "452 The mailbox is full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"

    def wait_for(self, address):
        [envelope] = eventually(lambda: [each for each in self.envelopes if address in each.rcpt_tos])
        return envelope, email.message_from_bytes(envelope.content, policy=email.policy.default)


@contextlib.contextmanager
def serving_mail(scheme="smtp", **options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox()
    mailbox.url = f"{scheme}://127.0.0.1:{port}"
    controller = Controller(mailbox, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


@pytest.fixture
def mailbox():
    with serving_mail() as running:
        yield running


def attached_rows(message):
    [attachment] = message.iter_attachments()
    return list(csv.reader(attachment.get_payload(decode=True).decode("utf-8-sig").splitlines(keepends=True)))


def states(store, workflow):
    return [run.state for run in store.workflow(workflow).runs()]


def test_a_schedule_loads_and_mails_by_itself(small, mailbox, tmp_path):
    with (tmp_path / "orders.csv").open("a") as source:
        source.write('2026-03-05,"=cmd|x",5\n2026-03-06,"é\r\n.\r\nBcc: eve@example.com",6\n')
    due = datetime.now(ZoneInfo("Asia/Kathmandu")).replace(microsecond=0) + timedelta(seconds=2)
    to = ["ann@example.com", "bob@example.com"]
    report = {"sql": "SELECT item, -sum(units) AS n FROM sales GROUP BY 1 ORDER BY 2", "to": to, "subject": "Café"}
    when = {"start": f"{due:%Y-%m-%d %H:%M:%S}", "zone": "Asia/Kathmandu"}
    steps = [[{"update": "sales"}], [{"report": report}, {"callback": "log", "argument": "all loaded"}]]
    small.create_workflow({"name": "once", "when": when, "steps": steps, "notify": ["ops@example.com"]})

    with Server(tmp_path, "--smtp", mailbox.url, "--from", "cube@example.com", tmp_path / "small.cube") as server:
        envelope, message = mailbox.wait_for("ann@example.com")
        assert datetime.now(UTC) >= due
        assert "once" in mailbox.wait_for("ops@example.com")[1]["Subject"]
        eventually(lambda: not small.outbox.messages())
    assert (envelope.mail_from, envelope.rcpt_tos) == ("cube@example.com", to)
    assert (message["Subject"], message["Bcc"]) == ("Café", None)
    items = ["é\r\n.\r\nBcc: eve@example.com", "'=cmd|x", "rice", "tea"]
    assert attached_rows(message) == [["item", "n"], *([item, str(i - 6)] for i, item in enumerate(items))]
    assert [(run.due, run.state) for run in small.workflow("once").runs()] == [(due, "done")]
    assert 'once: "all loaded"' in server.log.read_text()
    assert len(mailbox.envelopes) == 2


def test_refused_mail_stays_and_holds_up_no_other(small, mailbox, tmp_path):
    small.outbox.post(["full@example.com"], "First", "")
    small.outbox.post(["ann@example.com"], "Second\r\nBcc: eve@example.com", "")
    with Server(tmp_path, "--smtp", mailbox.url, tmp_path / "small.cube") as server:
        envelope, message = mailbox.wait_for("ann@example.com")
        [waiting] = eventually(lambda: len(box := server.call("GET", "/api/monitor")["outbox"]) == 1 and box)
    assert (envelope.rcpt_tos, message["Bcc"]) == (["ann@example.com"], None)
    assert (waiting["subject"], waiting["attempts"], "452" in waiting["error"]) == ("First", 1, True)


def test_a_password_is_not_sent_without_tls(small, mailbox, tmp_path):
    small.outbox.post(["ann@example.com"], "Hello", "")
    login = {"SMTP_USER": "cube", "SMTP_PASSWORD": "secret"}
    with Server(tmp_path, "--smtp", mailbox.url, tmp_path / "small.cube", environment=login):
        assert "TLS" in eventually(lambda: small.outbox.messages()[0].error)
    assert mailbox.envelopes == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("scheme", "name", "is_trusted"),
    [
        ("smtp", "127.0.0.1", True),
        ("smtps", "127.0.0.1", True),
        ("smtp", "127.0.0.1", False),
        ("smtps", "other.test", True),
    ],
)
def test_mail_and_its_password_go_only_to_a_certified_server(small, tmp_path, scheme, name, is_trusted):
    authority = trustme.CA()
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    logins = []

    def admit(server, session, envelope, mechanism, given):
        logins.append((*given, server.transport.get_extra_info("ssl_object") is not None))
        return AuthResult(success=True)

    tls = {"tls_context" if scheme == "smtp" else "ssl_context": context}
    login = {"SMTP_USER": "cube", "SMTP_PASSWORD": "secret"}
    small.outbox.post(["ann@example.com"], "Hello", "")
    with (
        serving_mail(scheme, authenticator=admit, auth_require_tls=False, **tls) as mailbox,
        Server(tmp_path, "--smtp", mailbox.url, "--smtp-ca", tmp_path / "ca.pem", small.path, environment=login),
    ):
        if is_trusted and name == "127.0.0.1":
            assert mailbox.wait_for("ann@example.com")[1]["Subject"] == "Hello"
            assert logins == [(b"cube", b"secret", True)]
        else:
            assert "certificate" in eventually(lambda: small.outbox.messages()[0].error)
            assert (logins, mailbox.envelopes) == ([], [])


def test_a_signal_lets_a_waiting_run_go(sample, tmp_path):
    with Server(tmp_path, sample / "shop.cube") as server:

        def state():
            return {each["name"]: each["state"] for each in server.call("GET", "/api/monitor")["workflows"]}

        eventually(lambda: state() == {"nightly": "done", "after-etl": "waiting"})
        server.act("workflow", "signal", name="after-etl")
        eventually(lambda: state()["after-etl"] == "done")


def test_a_run_takes_other_variables(small, mailbox, tmp_path):
    report = {"sql": "SELECT item FROM sales WHERE units >= :least", "to": ["ann@example.com"]}
    small.create_workflow({"name": "big", "variables": {"least": 1}, "steps": [[{"report": report}]]})
    with Server(tmp_path, "--smtp", mailbox.url, tmp_path / "small.cube") as server:
        server.act("task", "disable", name="report")
        assert server.act("workflow", "run", name="big") == []
        server.act("task", "enable", name="report")
        assert server.act("workflow", "run", name="big", variables={"least": 4}) == []
        assert attached_rows(mailbox.wait_for("ann@example.com")[1]) == [["item"], ["rice"]]
        [error] = server.act("workflow", "run", name="big", variables={"most": 4})
        assert '"most"' in error
        assert "not SQL" in server.act("workflow", "run", 400, name="big", variables={"least": {"sql": "1"}})
        server.act("workflow", "disable", name="big")
        assert (small.workflow("big").enabled, states(small, "big")) == (False, ["done", "done"])
        server.act("workflow", "drop", name="big")
    assert small.workflows() == []


@pytest.mark.parametrize("by_hand", [True, False], ids=["cancel", "stop the server"])
def test_a_long_run_can_be_ended(small, tmp_path, by_hand):
    digits = "WITH d(n) AS (VALUES " + ", ".join(f"({n})" for n in range(1000)) + ")"
    endless = f"{digits} SELECT count(*) FROM d a, d b, d c, d e WHERE a.n + b.n * c.n < e.n * a.n"
    small.create_workflow({"name": "slow", "steps": [[{"report": {"sql": endless, "to": ["ann@example.com"]}}]]})
    with Server(tmp_path, tmp_path / "small.cube") as server:
        server.call("POST", "/api/monitor", {"on": "workflow", "action": "run", "name": "slow"})
        eventually(lambda: states(small, "slow") == ["running"])
        if by_hand:
            [errand] = server.call("GET", "/api/monitor")["errands"]
            assert server.act("errand", "dismiss", id=errand["id"]) == []
    assert states(small, "slow") == ["failed"]


def test_warming_at_the_start(small, tmp_path):
    ada = small.user("ada")
    ada.save("query", "total", sql="SELECT sum(units) FROM sales")
    ada.save("dashboard", "home", queries=["total"])
    with Server(tmp_path, "--warm", '{"users": ["ada"]}', tmp_path / "small.cube") as server:
        answer = server.call("GET", "/api/saved/answer?name=total")
    assert answer["rows"] == [["7"]]
    assert [shape.cached for shape in small.cube("sales").history(user="ada")] == [1]


def test_jobs_in_the_background(small, tmp_path):
    sqlite3.connect(tmp_path / "source.db").execute("CREATE TABLE t (n)").connection.close()
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c WHERE n < 0"
    source = {"sqlite": str(tmp_path / "source.db"), "query": endless}
    slow = small.create_cube({"name": "slow", "fact": {"name": "numbers", "source": source}})
    sales = small.cube("sales")
    with Server(tmp_path, tmp_path / "small.cube") as server:
        server.call("POST", "/api/monitor", {"on": "cube", "action": "build", "name": "slow"})
        assert "job" in server.act("cube", "build", status=400, name="slow")
        [errand] = server.call("GET", "/api/monitor")["errands"]
        assert server.act("errand", "dismiss", id=errand["id"]) == []
        assert [job.state for job in slow.jobs()] == ["discarded"]

        assert server.act("cube", "purge", name="sales") == []
        assert sales.segments() == []
        assert server.act("cube", "update", name="sales") == []
        assert sum(segment.rows for segment in sales.segments()) == 2

        (tmp_path / "orders.csv").unlink()
        [error] = server.act("cube", "build", name="sales")
        assert "orders.csv" in error
        server.act("job", "discard", id=sales.jobs()[-1].id)
        assert sales.jobs()[-1].state == "discarded"
