"""Who can reach the explorer, and how it ends."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

import rangerpdp as rp

pytest.importorskip("shiny")

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


def status(url, path=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.hostname, parts.port, timeout=60)
    connection.request("GET", path or parts.path, headers=headers)
    found = connection.getresponse().status
    connection.close()
    return found


def test_only_its_own_address_is_admitted(forest):
    explorer = rp.explore(forest, browser=False, wait=False)
    url, parts = explorer.url, urlsplit(explorer.url)
    socket = f"{parts.path}websocket/"
    try:
        assert status(url) == 200
        assert status(url, socket, Origin=f"http://{parts.netloc}", **UPGRADE) == 101
        for path in ("/", "/page.js", parts.path[:-2] + "/", "/%C3%A9/", f"/x/..{parts.path}"):
            assert status(url, path) == 403
        assert status(url, Host=f"example.test:{parts.port}") == 403
        assert status(url, Origin="http://example.test") == 403
        assert status(url, socket, Origin="http://example.test", **UPGRADE) == 403
        assert status(url, "/websocket/", **UPGRADE) == 403
        ours = [c for c in psutil.Process().net_connections() if c.laddr.port == parts.port]
        assert {c.laddr.ip for c in ours} == {"127.0.0.1"}
        assert f'<iframe src="{url}"' in explorer._repr_html_()
        with pytest.raises(rp.InputError, match="cannot be used"):
            rp.explore(forest, port=parts.port, browser=False)
    finally:
        explorer.stop()


def test_mistakes_are_refused_before_it_starts(forest):
    with pytest.raises(rp.InputError, match="aa"):
        rp.explore(forest, labels={"aa": "A"})
    with pytest.raises(rp.ArgumentError, match="argument of explore"):
        rp.explore(forest, clases="a")


def test_ctrl_c_ends_the_command_and_leaves_nothing(rows, tmp_path):
    rows[["y", "a", "f"]].to_csv(tmp_path / "d.csv")
    line = "-m rangerpdp explore d.csv --target y --fit-arg num_trees=9 --no-browser"
    with psutil.Popen(
        [sys.executable, *line.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = next(said for said in process.stderr if "explorer is at" in said).split()[-1]
            assert "Ctrl-C" in process.stderr.readline()
            assert status(url) == 200
            children = process.children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            if process.poll() is None:
                process.kill()
        assert process.stderr.read() == ""
    assert psutil.wait_procs(children, 10)[1] == []
