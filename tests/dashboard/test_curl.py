"""The call that docs/dashboard.md shows, with the password that the server prints."""

import json
import re
import subprocess

from doc_blocks import block_text
from serving import Server


def test_the_example_in_the_docs(sample, oracle, tmp_path):
    with Server(tmp_path, sample / "shop.cube", has_users=False) as server:
        command = block_text("docs/dashboard.md", "curl").replace(":7070/", f":{server.port}/")
        assert f"127.0.0.1:{server.port}/" in command
        password = re.search(r"\b[a-z2-9]{24}\b", server.greeting)[0]
        # With no terminal, curl reads the password from its input.
        options = {"input": f"{password}\n", "start_new_session": True, "capture_output": True, "text": True}
        reply = subprocess.run(["bash", "-ec", command], check=True, **options).stdout
    expected = oracle.sql("SELECT family, sum(net)::VARCHAR FROM sales GROUP BY family").fetchall()
    assert sorted(map(tuple, json.loads(reply)["results"])) == sorted(expected)
