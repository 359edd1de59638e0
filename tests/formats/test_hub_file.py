"""One named file of a repository, against a small hub on this machine."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from support.gguf_files import byte_level, gguf_bytes
from support.tekken_files import tekken_document

import tokenloom

COMMIT = "c" * 40
WEIGHTS = 40 << 30


class Handler(BaseHTTPRequestHandler):
    """It ignores a request for a range, as some mirrors do."""

    def do_GET(self):
        content, weights = None, 0
        match self.path.partition("?")[0].replace("%2F", "/").strip("/").split("/", 4):
            case ["api", "models", "org", "model", rest] if rest.startswith("tree"):
                files = [{"path": name, "size": WEIGHTS} for name in self.server.files]
                content = json.dumps([file | {"type": "file", "oid": "0"} for file in files])
                content = content.encode()
            case ["api", "models", "org", "model", *_]:
                siblings = [{"rfilename": name} for name in self.server.files]
                content = json.dumps({"id": "org/model", "sha": COMMIT, "siblings": siblings})
                content = content.encode()
            case ["org", "model", "resolve", _, name] if name in self.server.files:
                content, weights = self.server.files[name], WEIGHTS * name.endswith(".gguf")
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("ETag", hashlib.sha1(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"") + weights))
        self.end_headers()
        if self.command == "GET" and content:
            self.server.downloads += bool(weights)
            with suppress(ConnectionError):
                self.wfile.write(content)
                for _ in range(100 if weights else 0):
                    self.wfile.write(bytes(1 << 20))
                    self.server.megabytes_of_weights += 1

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads = server.megabytes_of_weights = 0
        server.files = {"q4/model.gguf": gguf_bytes(byte_level(["a b"]))}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_ASSETS_CACHE": str(tmp_path / "assets"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        yield server
        server.shutdown()


def ids(filename="q4/model.gguf"):
    return tokenloom.load("org/model", filename=filename).tokenize("ab").ids.tolist()


def test_only_the_metadata_is_fetched_and_only_once(server, tmp_path):
    assert ids() == ids() == [258]
    assert server.downloads == 1
    assert server.megabytes_of_weights < 32  # What the sockets' buffers hold.
    [kept] = (tmp_path / "assets").rglob("*.gguf")
    assert kept.read_bytes() == server.files["q4/model.gguf"]


def test_a_new_upload_is_fetched_and_then_works_offline(server, monkeypatch):
    assert ids() == [258]
    server.files["q4/model.gguf"] = gguf_bytes(byte_level(["c d", "a b"]))
    assert ids() == [259]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert ids() == [259]
    with pytest.raises(FileNotFoundError, match=r"'other\.gguf' of 'org/model'.*HF_HUB_OFFLINE"):
        ids("other.gguf")


def test_other_files_are_fetched_whole(server):
    server.files["tekken.json"] = json.dumps(tekken_document()).encode()
    assert ids("tekken.json") == [286]


@pytest.mark.parametrize("filename", ["typo.gguf", "typo.json"])
def test_a_missing_file(server, filename):
    with pytest.raises(FileNotFoundError, match=rf"'{filename}' of 'org/model'.*404"):
        ids(filename)


def test_a_file_that_is_not_gguf_is_not_kept(server, tmp_path):
    server.files["q4/model.gguf"] = b"<html>"
    with pytest.raises(tokenloom.FormatError, match=r"org/model/q4/model\.gguf is not a GGUF"):
        ids()
    assert not list((tmp_path / "assets").rglob("*.gguf"))
