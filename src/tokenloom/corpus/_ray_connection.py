"""Connecting to Ray, and starting a private instance of it."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

_OBJECT_STORE_BYTES = 256 << 20  # Only the tables pass through it.
# Its input ends when this process does, however that happens.
_WATCHDOG = """
import contextlib, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin.read()
for process in sys.argv[1:]:
    with contextlib.suppress(OSError):
        os.kill(int(process), getattr(signal, "SIGKILL", signal.SIGTERM))
"""


@contextlib.contextmanager
def connection(address: str | None) -> Iterator[Any]:
    """The caller's own connection, or one to the address, or a private instance."""
    try:
        import ray
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "the ray engine needs Ray: pip install 'tokenloom[ray]'", name="ray"
        ) from None
    if ray.is_initialized():
        yield ray
        return
    address = address or os.environ.get("RAY_ADDRESS", "local")
    with contextlib.ExitStack() as stack:
        if "RAY_ENABLE_UV_RUN_RUNTIME_ENV" not in os.environ:
            from ray._private import ray_constants

            # Under `uv run`, Ray would upload the working folder, with any corpus in it.
            stack.enter_context(_set(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        stack.callback(ray.shutdown)
        if address == "local":
            stack.enter_context(on_loopback())
            _start_private_instance(ray)
            stack.enter_context(_agents_ending_with_this_process())
        else:
            ray.init(address, logging_level="error")
        yield ray


def _start_private_instance(ray: Any) -> None:
    try:
        ray.init(
            "local",
            num_gpus=0,
            resources={"TPU": 0},  # On finding one, Ray would query a metadata service.
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level="error",
        )
    except Exception as error:  # A bare one, when an overloaded machine starts a node too slowly.
        raise ChildProcessError(
            f"Ray could not start: {error}\nTry again, or give --engine local, which writes the "
            "same shards."
        ) from error


@contextlib.contextmanager
def _agents_ending_with_this_process() -> Iterator[None]:
    """After `kill -9` the kernel ends Ray's servers, but their two agents stay, trying to report
    that to a server."""
    import psutil  # Ray brings it.
    from ray._private import worker

    [raylet] = worker._global_node.all_processes["raylet"]
    children = [str(child.pid) for child in psutil.Process(raylet.process.pid).children()]
    command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, *children]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


@contextlib.contextmanager
def _set(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextlib.contextmanager
def on_loopback() -> Iterator[None]:
    """Ray nodes started inside listen on loopback only, and contact no other address.

    Left alone, Ray finds its own address by routing to 8.8.8.8 and listens on it. Its API server
    starts even with the dashboard and usage statistics off, and queries cloud metadata services.
    No option prevents the second, hence the private names.
    `python scripts/check_shard.py --checks ray-traffic` traces every address that is used.
    """
    from ray._private import node, ray_constants

    with contextlib.ExitStack() as stack:
        for name in ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED"]:
            if name in os.environ:
                stack.callback(os.environ.update, {name: os.environ[name]})
            stack.callback(os.environ.pop, name, None)
            os.environ[name] = "0"
        stack.enter_context(_set(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(_set(node.Node, "start_api_server", lambda *_, **__: None))
        yield
