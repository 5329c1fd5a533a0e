"""A scope, a user and time zones reach the engine from Python and from the command."""

import pytest
from test_cli import output, run

from libcube import dbapi

TOTAL = "SELECT sum(amount) AS total FROM sales"


@pytest.mark.parametrize(
    ("scope", "total"),
    [
        ({}, 22),
        ({"shop": "north"}, 17),
        ({"shop": {"north", "south"}, "amount": [5, 7]}, 12),
        ({"shop": []}, None),
        ({"shop": None}, None),
    ],
)
def test_a_connections_scope(store, scope, total):
    assert store.connect(scope=scope).execute(TOTAL).fetchall() == [(total,)]


def test_a_connection_keeps_the_scope_that_it_was_given(store):
    scope = {"shop": ["south"]}
    connection = store.connect("ada", scope)
    scope["shop"].append("north")
    assert connection.query("SELECT current_user, sum(amount) FROM sales").fetchall() == [("ada", 5)]
    with pytest.raises(dbapi.ProgrammingError, match="cannot be a bytes"):
        store.connect(scope={"shop": b"north"}).execute(TOTAL)


def test_the_commands_scope(store):
    assert output("query", store.path, TOTAL, "--scope", "shop=north", "--scope=day=2026-02-01") == "total\n7\n"
    assert run("query", store.path, TOTAL, "--scope", "shop").returncode == 2
    assert run("query", "SELECT 1", "--scope", "shop=north").returncode == 2


def test_the_command_knows_the_systems_zones():
    sql = """SELECT hour(TIMESTAMP '2026-07-01 12:00' AT TIME ZONE 'Europe/Berlin') AS a,
                    hour(TIMESTAMP '2026-07-01 12:00' AT TIME ZONE 'Asia/Tokyo') AS b"""
    assert output("query", sql) == "a,b\n14,21\n"
    assert b'"Europe" is not known' in run("query", "SELECT now() AT TIME ZONE 'Europe'").stderr
