import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import requests
from scripts import run_script

from countbridge import CountbridgeError
from countbridge._evaluation.catalogue import BENCHMARK_NAMES
from countbridge._evaluation.downloads import remote_files
from countbridge._io import downloads
from countbridge._io.checksums import file_sha256
from countbridge._io.downloads import RemoteFile, local_path, locate_file
from countbridge._text.files import DOWNLOADABLE_CORPORA

BODY = b"cat\tdog\t5\n"
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Run a loopback server that sends its `replies` in order. A `None` reply hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.agents.append(self.headers["User-Agent"])
            if reply := self.server.replies.pop(0):
                self.send_response(reply[0])
                self.send_header("Retry-After", "7")
                self.end_headers()
                self.wfile.write(reply[1])

    monkeypatch.delenv("COUNTBRIDGE_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("COUNTBRIDGE_HOME", str(tmp_path))
    clock = SimpleNamespace(sleep=(waits := []).append)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    monkeypatch.setattr(downloads, "_failed_hosts", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.agents, http_server.url = (
            [],
            f"http://127.0.0.1:{http_server.server_port}/x.txt",
        )
        http_server.waits = waits
        threading.Thread(target=http_server.serve_forever, args=(0.01,)).start()
        yield http_server
        http_server.shutdown()


def test_download_is_retried_and_cached_outside_data_folder(server, tmp_path):
    server.replies = [(503, b""), None, (200, BODY), (200, BODY)]
    for _ in range(2):
        path = locate_file(RemoteFile("x.txt", SHA256, server.url), tmp_path / "mine")
    assert server.agents == ["countbridge"] * 3
    assert not (tmp_path / "mine").exists()
    path.write_text("damaged")
    assert (
        locate_file(RemoteFile("x.txt", SHA256, server.url), tmp_path / "mine").read_bytes() == BODY
    )


@pytest.mark.parametrize(
    ("replies", "cause"), [([(200, b"other")], "checksum"), ([(404, b"")], "404")]
)
def test_failed_download_leaves_no_file(server, tmp_path, replies, cause):
    server.replies = list(replies)
    with pytest.raises(CountbridgeError, match=cause):
        locate_file(RemoteFile("x.txt", SHA256, server.url))
    assert len(server.agents) == len(replies)
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize("preset", ["text8", "wikitext103"])
def test_preset_corpus_download_verifies_checksum(server, monkeypatch, preset):
    monkeypatch.delenv("COUNTBRIDGE_DATA", raising=False)
    monkeypatch.setitem(
        DOWNLOADABLE_CORPORA, preset, replace(DOWNLOADABLE_CORPORA[preset], url=server.url)
    )
    server.replies, out = [(200, BODY)] * 2, local_path(DOWNLOADABLE_CORPORA[preset])
    with pytest.raises(CountbridgeError, match="checksum"):
        run_script("download_corpus", [], out)
    monkeypatch.setitem(
        DOWNLOADABLE_CORPORA, preset, replace(DOWNLOADABLE_CORPORA[preset], sha256=SHA256)
    )
    run_script("download_corpus", [], out)
    assert out.read_bytes() == BODY


def test_unreachable_host_is_skipped_for_later_files(server, tmp_path):
    server.replies = [None] * 6
    for name in "ab":
        with pytest.raises(CountbridgeError, match="cannot be reached"):
            locate_file(RemoteFile(name, SHA256, server.url))
    assert len(server.agents) == 3


def test_retry_after_is_honoured_with_limited_retries(server):
    server.replies = [(429, b""), (200, BODY), *[(429, b"")] * 9]
    assert locate_file(RemoteFile("a", SHA256, server.url)).read_bytes() == BODY
    assert server.waits == [7]
    for name in "bc":
        with pytest.raises(CountbridgeError, match="too many requests"):
            locate_file(RemoteFile(name, SHA256, server.url))
    assert len(server.agents) == 5


def test_archive_is_fetched_once_and_files_are_verified(server):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in {"a": BODY, "b": BODY, "c": b"other"}.items():
            archive.writestr(f"repository-commit/data/{name}", content)
    server.replies = [(200, buffer.getvalue())]
    a, b, c = (RemoteFile(f"set/{name}", SHA256, f"{server.url}#data/{name}") for name in "abc")
    assert locate_file(a).read_bytes() == locate_file(b).read_bytes() == BODY
    with pytest.raises(
        CountbridgeError, match=f"checksum.*unpack {server.url}, .* folder data/ as set"
    ):
        locate_file(c)
    assert len(server.agents) == 1
    urls = {file.url.partition("#")[0] for name in BENCHMARK_NAMES for file in remote_files(name)}
    assert len(urls) < 10


def test_untrusted_certificate_error_names_host_and_fix(server, monkeypatch):
    def raise_ssl_error(*_, **__):
        raise requests.exceptions.SSLError("CERTIFICATE_VERIFY_FAILED")

    monkeypatch.setattr(requests.Session, "get", raise_ssl_error)
    with pytest.raises(CountbridgeError, match=r"certificate of 127\.0\.0\.1.*REQUESTS_CA_BUNDLE"):
        locate_file(RemoteFile("a", SHA256, server.url))


def test_offline_mode_gives_instructions_without_any_request(server, tmp_path, monkeypatch):
    monkeypatch.setenv("COUNTBRIDGE_OFFLINE", "1")
    with pytest.raises(CountbridgeError, match=f"save {server.url} as"):
        locate_file(RemoteFile("x.txt", SHA256, server.url), tmp_path)
    (tmp_path / "x.txt").write_bytes(BODY)
    assert locate_file(RemoteFile("x.txt", SHA256, server.url), tmp_path) == tmp_path / "x.txt"
    assert not server.agents


def test_manifest_checksums_match_benchmark_data(benchmark_data):
    for file in remote_files("semeval") + remote_files("men"):
        assert file_sha256(benchmark_data / file.name) == file.sha256
