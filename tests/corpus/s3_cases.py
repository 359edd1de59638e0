"""Run by test_s3.py, in a network namespace of its own. That is why the ports can be fixed."""

import contextlib
import gzip
import http.client
import http.server
import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, fs
from support import HARD_TEXTS
from support.reading import json_lines, places, texts

from tokenloom import FormatError
from tokenloom._cli.inputs import read_texts
from tokenloom.corpus import Shards, shard

assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "run test_s3.py, which isolates"
pytestmark = pytest.mark.filterwarnings("ignore:.*empty")

SERVER, RELAY = 8333, 8334
LONG = [f"{n:01000}" for n in range(6000)]


def uri(path, port=SERVER):
    return f"s3://{path}?endpoint_override=127.0.0.1:{port}&scheme=http"


def unroutable_attempts():
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    version_6 = Path("/proc/net/snmp6")
    words = version_6.read_text().split() if version_6.exists() else ["Ip6OutNoRoutes", "0"]
    return int(counts[names.index("OutNoRoutes")]) + int(words[words.index("Ip6OutNoRoutes") + 1])


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    keys = {"accessKey": "reader", "secretKey": os.environ["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "reader", "credentials": [keys], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
    command += ["-volume.minFreeSpace=1MiB", "-volume.max=30", "-filer.localSocket=filer.sock"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            while True:
                assert server.poll() is None, (folder / "log").read_text()
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", SERVER)):
                    break
                time.sleep(0.1)
            store = fs.S3FileSystem(
                endpoint_override=f"127.0.0.1:{SERVER}", scheme="http", allow_bucket_creation=True
            )
            store.create_dir("corpus")
            fill(store)
            yield store
        finally:
            server.kill()
    assert unroutable_attempts() == 0


def put(store, path, content):
    with store.open_output_stream(f"corpus/{path}", compression=None) as out:
        out.write(content)


def fill(store):
    lines, table = json_lines(HARD_TEXTS).encode(), pa.table({"text": HARD_TEXTS})
    put(store, "data/a.jsonl", lines)
    put(store, "data/b c.jsonl.gz", gzip.compress(lines))
    pq.write_table(table, "corpus/data/sub/d.parquet", filesystem=store, row_group_size=40)
    with store.open_output_stream("corpus/data/sub/e.feather") as out:
        feather.write_feather(table, out)
    for name in ["data/_SUCCESS", "data/.hidden/a.jsonl", "data-2/a.jsonl"]:
        put(store, name, b'{"text": "no"}')
    put(store, "long.jsonl", json_lines(LONG).encode())
    pq.write_table(
        pa.table({"text": LONG}), "corpus/long.parquet", filesystem=store, compression="none"
    )


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes requests on to the server. `faults` says what befalls each GET in turn."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        fault = next(self.server.faults, None) if self.command == "GET" else None
        self.server.requests.append((self.command, fault))
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", SERVER)) as connection:
            connection.request(self.command, self.path, headers=dict(self.headers))
            response = connection.getresponse()
            status, headers, body = response.status, response.getheaders(), response.read()
        if isinstance(fault, int):
            code = {403: "AccessDenied", 500: "InternalError", 503: "SlowDown"}[fault]
            body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            status, headers = fault, [("Content-Length", len(body))]
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "dropped" else body)
        self.close_connection = fault == "dropped"

    do_HEAD = do_GET


@pytest.fixture
def relay():
    with http.server.ThreadingHTTPServer(("127.0.0.1", RELAY), Relay) as relay:
        relay.faults, relay.requests = iter(()), []
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay
        relay.shutdown()


def test_files_folders_and_globs():
    assert texts(uri("corpus/data/b c.jsonl.gz")) == HARD_TEXTS
    assert texts(uri("corpus/data")) == texts(uri("corpus/data/")) == HARD_TEXTS * 4
    assert texts(uri("corpus/data/*.jsonl*")) == texts(uri("corpus/data/s*")) == HARD_TEXTS * 2
    assert places(uri("corpus/d*/**/*.parquet"))[3] == "s3://corpus/data/sub/d.parquet, row 3"


def test_the_address_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{SERVER}")
    assert texts("s3://corpus/data/a.jsonl?region=us-east-1") == HARD_TEXTS


def test_shards_from_divided_objects(enc, expected, tmp_path):
    manifest = shard(enc, uri("corpus/data"), tmp_path / "out", shard_size=3000)
    assert [row.tolist() for row in Shards(tmp_path / "out")] == expected * 4
    assert manifest["inputs"][0]["path"] == "s3://corpus/data/a.jsonl"
    assert shard(enc, uri("corpus/data"), tmp_path / "out", shard_size=3000) == manifest


@pytest.mark.parametrize("name", ["long.jsonl", "long.parquet"])
def test_passing_faults_are_retried(relay, name):
    relay.faults = iter([503, None, "dropped", None, 500, "dropped"])
    assert texts(uri(f"corpus/{name}", RELAY)) == LONG
    assert next(relay.faults, "all met") == "all met"
    assert len(relay.requests) < 20


def test_a_lasting_fault_is_not_damage_and_the_job_continues(enc, relay, tmp_path):
    source, options = uri("corpus/long.jsonl", RELAY), {"shard_size": "1MB"}
    relay.faults = iter([None] * 15 + [403] * 100)
    with pytest.raises(OSError, match=r"ACCESS_DENIED.*credentials.*s3://corpus/long\.jsonl"):
        shard(enc, source, tmp_path / "out", **options)
    assert list(tmp_path.glob("out/*.bin"))
    relay.faults = iter(())
    again, clean = (shard(enc, source, tmp_path / out, **options) for out in ["out", "clean"])
    assert again == clean


def test_errors_name_the_object_and_no_secret(store):
    for missing in ["corpus/none.jsonl", "no-such-bucket/a.jsonl", "corpus/data/*.csv"]:
        with pytest.raises(FileNotFoundError, match="s3://" + missing.replace("*", ".")):
            texts(uri(missing))
    with pytest.raises(OSError, match=r"credentials.*s3://corpus/long\.jsonl") as caught:
        texts(uri("reader:wrong-secret@corpus/long.jsonl"))
    assert "wrong-secret" not in str(caught.value)
    put(store, "cut.parquet", b"PAR1 and no more")
    with pytest.raises(FormatError, match=r"s3://corpus/cut\.parquet is damaged"):
        texts(uri("corpus/cut.parquet"))


def test_a_store_that_is_down():
    with pytest.raises(OSError, match=r"address.*s3://corpus/long\.jsonl"):
        texts(uri("corpus/long.jsonl", RELAY))


def test_an_object_that_is_replaced_while_it_is_read(store):
    put(store, "changing.jsonl", json_lines(LONG).encode())
    batches = read_texts([uri("corpus/changing.jsonl")])
    next(batches)
    put(store, "changing.jsonl", json_lines(LONG[:2000]).encode())
    with pytest.raises(OSError, match="has changed"):
        list(batches)
