import http.server
import threading

import pytest

from tokenloom.compat.tiktoken import _downloads, _published, _registry


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """Each test has an empty cache, and can download only from memory or this machine."""
    download = _downloads.download

    def download_locally(address):
        assert address.startswith(("http://127.0.0.1:", "memory://")), f"must not fetch {address}"
        return download(address)

    monkeypatch.setattr(_downloads, "download", download_locally)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("DATA_GYM_CACHE_DIR", raising=False)
    monkeypatch.setattr(_registry, "_LOADED", {})
    _published.published_ranks.cache_clear()
    _registry._plug_ins.cache_clear()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        content = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.missing_bytes))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.files, server.requests, server.missing_bytes = {}, [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
