"""Reading from a real S3 server, SeaweedFS, which the test starts on loopback.

The cases, the server and every client run in a network namespace that has loopback alone, so
nothing can leave it. The kernel counts each attempt to, and the count must stay zero.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
]


def test_the_cases_pass_and_no_other_address_is_tried(tmp_path):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH; conda-forge has it as seaweedfs")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("needs `unshare`, `ip` and the right to make a network namespace")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "PYTEST_")) and not name.lower().endswith("_proxy")
    }
    variables |= {
        "AWS_ACCESS_KEY_ID": "reader",
        "AWS_SECRET_ACCESS_KEY": "not-a-real-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "HF_HUB_OFFLINE": "1",
    }
    cases = Path(__file__).with_name("s3_cases.py")
    pytest_again = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    command = [*ISOLATED, *pytest_again, "--basetemp", tmp_path / "cases"]
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
