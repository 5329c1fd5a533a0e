"""What the server refuses."""

import contextlib
import json
import socket
import subprocess
from pathlib import Path

import pytest
from serving import DASHBOARD, EXAMPLE, PASSWORDS, Server, basic, write_users

ONE = {"sql": "SELECT 1"}
QUERY = "/kylin/api/query"
PAGE_PATHS = ["/api/schema", "/api/saved?kind=query", "/kylin/api/projects", "/kylin/api/tables_and_columns"]
MONITOR_PATHS = ["/api/monitor", "/api/monitor/cube?name=sales", "/api/monitor/workflow?name=nightly"]


def test_it_listens_on_loopback_alone(server):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [fields[1] for fields in sockets if fields[1].endswith(f":{server.port:04X}") and fields[3] == "0A"]
    assert listening == [f"{socket.htonl(socket.INADDR_LOOPBACK):08X}:{server.port:04X}"]


def test_each_start_has_a_new_password(odd, tmp_path):
    passwords = []
    for _ in range(2):
        with Server(tmp_path, odd, has_users=False) as server:
            passwords.append(server.greeting.splitlines()[0].split()[-1])
            for password in ["", "admin", *passwords]:
                status = 200 if password == passwords[-1] else 401
                server.call("POST", QUERY, ONE, status, headers={"Authorization": basic("admin", password)})
    assert len(set(passwords)) == 2
    assert len(passwords[0]) == 24


def test_every_call_needs_the_whole_password(server):
    right = PASSWORDS["ada"]
    wrong = [basic("ada", ""), basic("ada", right[:-1]), basic("ada", right * 2), basic("bob", right), "Basic !", "x"]
    for authorization in wrong:
        server.call("POST", QUERY, ONE, 401, headers={"Authorization": authorization})
    for path in PAGE_PATHS + MONITOR_PATHS:
        response = server.send("GET", path, user=None)
        assert (response.status, response.getheader("WWW-Authenticate")) == (401, 'Basic realm="libcube"')


def test_the_tenth_wrong_password_bars_that_user(odd, tmp_path):
    with Server(tmp_path, odd) as server:
        for guess in range(10):
            server.call("POST", QUERY, ONE, user="bob")
            server.call("POST", QUERY, ONE, 401, headers={"Authorization": basic("bob", f"guess {guess}")})
        server.call("POST", QUERY, ONE, 429, headers={"Authorization": basic("bob", "one more")})
        assert "wait a minute" in server.call("POST", QUERY, ONE, 429, user="bob")["msg"]
        server.call("POST", QUERY, ONE, user="ada")


def test_an_analyst_only_queries(server, sample):
    for path in PAGE_PATHS:
        assert str(sample) not in json.dumps(server.call("GET", path, user="bob"))
    for path in MONITOR_PATHS:
        server.call("GET", path, status=403, user="bob")
    server.call("POST", "/api/monitor", {"on": "cube", "action": "purge", "name": "sales"}, 403, user="bob")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:{port}", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:{port}", "Host": "localhost:{port}"}, 200),
        ({"Host": "[::1]:{port}"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example:{port}", "Origin": "http://other.example:{port}"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "local"}, 403),
    ],
)
def test_origins_and_host_names(server, headers, status):
    filled = {name: value.format(port=server.port) for name, value in headers.items()}
    for response in server.send("POST", QUERY, ONE, headers=filled), server.send("GET", "/", headers=filled):
        assert response.status == status
        assert response.getheader("Access-Control-Allow-Origin") is None


def test_a_link_leads_to_the_page_and_not_to_data(server):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert [server.send("GET", path, headers=link).status for path in ("/", "/api/schema")] == [200, 403]


def test_a_further_name(odd, tmp_path):
    with Server(tmp_path, "--name", "cubes.example", odd) as server:
        server.call("POST", QUERY, ONE, headers={"Host": "cubes.example", "Origin": "https://cubes.example"})


def test_the_size_of_a_request(server):
    assert server.call("POST", QUERY, json.dumps(ONE).encode().ljust(2**20))["results"] == [["1"]]
    for size in 2**20 + 1, 2**24:
        assert "at most 1048576 bytes" in server.call("POST", QUERY, b" " * size, 413)["msg"]
    server.call("POST", QUERY, b"", 413, headers={"Content-Length": 2**30})
    connection = server.connect()
    signed = {"Authorization": basic("ada", PASSWORDS["ada"])}
    connection.request("POST", QUERY, [b" " * 2**16] * 17, signed)
    assert b"at most" in connection.getresponse().read()
    with pytest.raises(ConnectionError):
        connection.request("POST", QUERY, [b" " * 2**20] * 33, signed)
        connection.getresponse()
    connection.close()


def test_the_size_of_a_reply(server):
    sql = "SELECT repeat('x', 100000 + customer % 2) FROM orders"
    assert "more than 256 MiB" in server.query(sql, status=500)["msg"]


def test_the_number_of_connections(sample, tmp_path):
    with Server(tmp_path, sample / "shop.cube") as server, contextlib.ExitStack() as connections:
        for _ in range(128):
            connection = connections.enter_context(contextlib.closing(server.connect()))
            connection.request("GET", "/api/schema")
            connection.getresponse().read()
        late = connections.enter_context(contextlib.closing(server.connect()))
        late.timeout = 0.5
        with pytest.raises(OSError):
            late.request("GET", "/api/schema")
            late.getresponse()
        connection.request("GET", "/api/schema")
        assert connection.getresponse().status == 401


def test_the_time_of_a_query(sample, tmp_path):
    endless = "SELECT count(*) FROM orders a, orders b, orders c WHERE a.price + b.price * c.price = a.customer"
    with Server(tmp_path, "--timeout", "1", sample / "shop.cube") as server:
        assert "time" in server.query(endless, status=500)["msg"]
        assert server.query("SELECT count(*) FROM sales")["results"] == [["3000"]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM '{file}'",
        'SELECT * FROM "{file}"',
        "SELECT * FROM read_csv('{file}')",
        "SELECT readfile('{file}')",
        "COPY sales FROM '{file}'",
        "ATTACH '{file}' AS other",
        "SELECT now() AT TIME ZONE '{file}'",
        "SELECT now() AT TIME ZONE '../zoneinfo/Europe/Berlin'",
    ],
)
def test_sql_reads_no_file(server, tmp_path, sql):
    file = tmp_path / "private.csv"
    file.write_text("word\nswordfish\n")
    for path, status in (QUERY, 500), ("/api/query", 400):
        assert "swordfish" not in server.call("POST", path, {"sql": sql.format(file=file)}, status)["msg"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", QUERY, b"{", 400, "not JSON"),
        ("POST", QUERY, {"sql": "SELECT 1; SELECT 2", "limit": 1}, 500, "line 1"),
        ("POST", QUERY, b'{"sql": "\xff"}', 400, "not JSON"),
        ("POST", QUERY, b"[" * 100000, 400, "not JSON"),
        ("POST", QUERY, [], 400, "Expected object"),
        ("POST", QUERY, None, 400, "sql"),
        ("POST", QUERY, {"sql": 1}, 400, "Expected string"),
        ("POST", QUERY, ONE | {"limit": -1}, 400, "negative"),
        ("POST", QUERY, ONE | {"project": "x" + "é" * 400}, 404, "no project"),
        ("POST", QUERY, {"sql": "SELECT " + "(" * 100000}, 500, "deep"),
        ("GET", QUERY, None, 405, "no GET"),
        ("GET", "/api/schema?project=%ff", None, 400, "UTF-8"),
        ("GET", "/../CMakeLists.txt", None, 404, "no GET"),
        ("PUT", "/api/saved", {"kind": "alert", "name": "a", "definition": {}}, 403, "only queries"),
        ("POST", "/api/monitor", {"on": "cube", "action": "paint"}, 400, "no action"),
        ("POST", "/api/monitor", {"on": "cube", "action": "refresh", "name": "sales", "from": "x"}, 400, "from"),
        ("POST", "/api/monitor", {"on": "cube", "action": "build", "name": "sale"}, 400, "sale"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests(server, method, path, body, status, message):
    assert message in server.call(method, path, body, status)["exception"]


def test_a_form_is_not_json(server):
    server.call("POST", QUERY, ONE, 415, headers={"Content-Type": "text/plain"})


def test_the_page_is_served_as_it_is(server):
    for file in (EXAMPLE / "page").iterdir():
        response = server.send("GET", f"/{file.name}", user=None)
        assert response.content == file.read_bytes()
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")


def refusal(*words):
    run = subprocess.run([DASHBOARD, "--port", "0", *words], capture_output=True, text=True, timeout=60)
    return run.returncode, run.stderr


def test_bad_settings(server, odd, tmp_path):
    for words, status, message in [
        ([], 2, "name a store"),
        ([odd, "--port"], 2, "--port needs a value"),
        ([odd, "--port", "70000"], 2, "from 0 to 65535"),
        ([odd, "--colour", "red"], 2, "no option --colour"),
        ([odd, odd], 2, "a name of its own"),
        ([odd, "--listen", "somewhere"], 1, "an IP address"),
        ([odd, "--port", str(server.port)], 1, "in use"),
        ([odd, "--smtp", f"file://{tmp_path}/mail"], 1, "smtp://"),
        ([tmp_path / "missing"], 1, "there is no store"),
    ]:
        code, text = refusal(*words)
        assert (code, message in text) == (status, True), text


def test_bad_files_of_users(odd, tmp_path):
    for text, message in [
        ("", "names no user"),
        ("\nada:long enough", "users:2: write name:role:password"),
        ("ada:root:long enough", "admin or analyst"),
        ("ada:admin:", "at least 8"),
        ("ada:admin:long enough\nada:analyst:long enough", "users:2: this name is taken"),
    ]:
        assert message in refusal(odd, "--users", write_users(tmp_path, text))[1]
    write_users(tmp_path).chmod(0o644)
    assert "chmod 600" in refusal(odd, "--users", tmp_path / "users")[1]
