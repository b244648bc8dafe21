import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[1]
# By default, Uvicorn gives each of two workers about ten seconds.
SLOW_TO_START = "import sys, time; time.sleep(11 * ('--multiprocessing-fork' in sys.argv))"


@contextmanager
def caddy_before(address, folder):
    """The committed Caddyfile on a free port of this machine, without HTTPS."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    text = (ROOT / "deploy" / "Caddyfile").read_text().replace("127.0.0.1:8000", address)
    text = text.replace("example.org {", f"http://example.org:{port} {{\nbind 127.0.0.1")
    (folder / "Caddyfile").write_text("{\nadmin off\nauto_https off\n}\n" + text)
    command = [shutil.which("caddy"), "run", "--config", folder / "Caddyfile"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env={"HOME": str(folder)}) as caddy:
        try:
            assert any(b"serving initial configuration" in line for line in caddy.stderr)
            name = {"Host": "example.org"}
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=name) as http:
                yield http
        finally:
            caddy.kill()


@pytest.mark.skipif(not shutil.which("caddy"), reason="caddy is not on the PATH")
def test_the_caddyfile_and_the_printed_links_lead_to_the_server(served, gallery, tmp_path):
    index = shutil.copytree(gallery / "index", tmp_path / "index")
    with served("serve", index, "--url", "https://Example.org/guide") as server:
        assert server.url == "https://Example.org/guide/"
        assert server.operator.startswith("https://Example.org/guide/operator#token=")
        with caddy_before(re.search(r"127\.0\.0\.1:\d+", server.printed)[0], tmp_path) as http:
            assert http.get("/guide").headers["location"] == "/guide/"
            for page in ("/guide/", "/guide/operator"):
                page_url = (reply := http.get(page).raise_for_status()).url
                for link in re.findall(r'(?:src|href)="([^"#]+)"', reply.text):
                    assert http.get(page_url.join(link)).status_code == 200, link
            assert http.get("/guide/api/items").status_code == 401
            assert len(http.get("/guide/api/items", headers=server.signed).json()["items"]) == 6
            assert http.get("/guide/metrics").status_code == 404


def test_a_url_that_cannot_lead_here_is_refused(cli, tmp_path):
    url = "https://example.org/?page=guide"
    result = cli("serve", tmp_path / "new", "--port", "0", env={"LOOKABOUT_URL": url})
    assert result.returncode == 1
    assert "like https://example.org" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_slow_machine_starts_and_a_stop_is_a_success_that_leaves_no_files(tmp_path, workers):
    (scratch := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "lookabout", "serve", tmp_path / "new", "--port", "0"]
    command += ["--workers", workers]
    (tmp_path / "sitecustomize.py").write_text(SLOW_TO_START)
    environment = os.environ | dict.fromkeys(["XDG_CONFIG_HOME", "PYTHONPATH"], str(tmp_path))
    environment["TMPDIR"] = str(scratch)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("Visitors:"))
            httpx.get(f"{url}health", timeout=50).raise_for_status()
            assert list(scratch.glob("lookabout-*"))
        finally:
            server.terminate()
        assert server.wait(30) == 0
    assert list(scratch.glob("lookabout-*")) == []
