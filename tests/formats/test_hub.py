"""Hub names, against a small hub on this machine."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

import tokenloom
from tokenloom._formats import hub
from tokenloom._formats.sources import read_source

COMMITS = {"main": "a" * 40, "old": "b" * 40}
TOKENIZER = {"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}


def files_at(commit):
    limit = 512 if commit == COMMITS["main"] else 128
    return {
        "tokenizer.json": json.dumps(TOKENIZER),
        "tokenizer_config.json": json.dumps({"model_max_length": limit}),
        "vocab.txt": "not needed",
        "model.safetensors": "not needed",
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if refusal := self.server.refuse(self.path):
            self.send_response(refusal[0])
            for header in {**refusal[1], "Content-Length": "0"}.items():
                self.send_header(*header)
            self.end_headers()
            return
        body, commit, files_at = None, None, self.server.files_at
        match self.path.partition("?")[0].strip("/").split("/"):
            case ["api", "models", "org", "model", "tree", _]:
                pass  # Some mirrors have no listing of the tree.
            case ["api", "models", "org", "model", *rest]:
                commit = self.commit(rest[-1] if rest else "main")
                siblings = [{"rfilename": name} for name in files_at(commit)]
                body = json.dumps({"id": "org/model", "sha": commit, "siblings": siblings})
            case ["org", "model", "resolve", revision, name]:
                commit = self.commit(revision)
                body = files_at(commit).get(name)
        content = (body or "").encode()
        self.send_response(200 if commit and body else 404)
        if body and not commit:
            self.send_header("X-Error-Code", "RevisionNotFound")
        self.send_header("X-Repo-Commit", commit or "")
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def commit(self, revision):
        return revision if revision in COMMITS.values() else COMMITS.get(revision)

    def log_message(self, *_):
        pass


def reset_sessions():
    """Before 1.0, the client reads the offline setting only when it makes an HTTP session."""
    if huggingface_hub.__version__.startswith("0."):
        huggingface_hub.utils.reset_sessions()


def set_offline(monkeypatch, is_offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
    reset_sessions()


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files_at, server.refuse = [], files_at, lambda path: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api = huggingface_hub.HfApi(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
        for name in ("model_info", "hf_hub_download", "snapshot_download"):
            monkeypatch.setattr(hub, name, getattr(api, name))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        set_offline(monkeypatch, False)
        yield server
        server.shutdown()
        reset_sessions()


def limit(**options):
    return read_source("org/model", options).settings.model_max_length


def test_only_needed_files_are_fetched_and_only_once(server):
    assert limit() == 512
    fetched = {path.rpartition("/")[2] for path in server.requests if "/resolve/" in path}
    assert fetched == {"tokenizer.json", "tokenizer_config.json"}
    server.requests.clear()
    assert limit() == 512
    assert len(server.requests) == 1


def test_revisions_work_offline_once_loaded(server, monkeypatch):
    assert limit(revision=COMMITS["old"]) == 128  # Caches the files, but not the name "old".
    assert (limit(), limit(revision="old")) == (512, 128)
    set_offline(monkeypatch, True)
    server.requests.clear()
    assert (limit(), limit(revision="old")) == (512, 128)
    with pytest.raises(FileNotFoundError, match="not in the hub's cache"):
        limit(revision="other")
    assert not server.requests


def test_an_incomplete_cache_warns_at_every_load(server, monkeypatch, tmp_path):
    hub.hf_hub_download("org/model", "tokenizer.json")
    set_offline(monkeypatch, True)
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "compiled"))
    for _ in range(2):
        with pytest.warns(UserWarning, match="no configuration files"):
            assert tokenloom.load("org/model").model_max_length is None
        assert len(list((tmp_path / "compiled").iterdir())) == 1


def test_unknown_names_and_revisions(server):
    with pytest.raises(FileNotFoundError, match=r"'org/typo'.*no such model"):
        read_source("org/typo", {})
    with pytest.raises(FileNotFoundError, match=r"'typo'.*no such revision"):
        limit(revision="typo")


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(hub, "time", SimpleNamespace(sleep=waits.append))
    return waits


def test_a_busy_hub_is_asked_again(server, waits):
    answers = iter([(503, {}), (429, {"Retry-After": "7"})])
    server.refuse = lambda path: next(answers, None)
    assert limit() == 512
    assert waits == [1, 7]


def test_a_hub_that_stays_busy(server, waits):
    limit(revision="old")
    server.refuse = lambda path: (503, {})
    assert (limit(revision="old"), waits) == (128, [])
    with pytest.raises(FileNotFoundError, match="HTTP 503"):
        limit()
    assert waits == [1, 2, 4, 8]


@pytest.mark.parametrize("refused", ["/api/", "/resolve/"])
def test_the_reason_for_a_refusal_is_shown(server, waits, refused):
    headers = {"X-Error-Code": "GatedRepo", "X-Error-Message": "Your request awaits a review"}
    server.refuse = lambda path: (403, headers) if refused in path else None
    with pytest.raises(OSError, match="HTTP 403: 'Your request awaits a review'"):
        limit()
    assert not waits


@pytest.mark.filterwarnings("ignore:the cached copy")
def test_a_lone_rank_file_loads_offline(server, monkeypatch):
    ranks = "".join(f"{base64.b64encode(bytes([i])).decode()} {i}\n" for i in range(256))
    server.files_at = lambda commit: {"bytes.tiktoken": ranks}
    for offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        assert tokenloom.load("org/model", pattern="gpt2").tokenize("ab").ids.tolist() == [97, 98]
