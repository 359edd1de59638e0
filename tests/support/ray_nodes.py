"""Lets Ray start its nodes on a busy machine."""

import contextlib
import socket
from unittest import mock

_AGENT_PORTS = (
    "dashboard_agent_listen_port",
    "metrics_agent_port",
    "metrics_export_port",
    "runtime_env_agent_port",
)


@contextlib.contextmanager
def patient_nodes():
    """A node of Ray 2.61 aborts unless its agents, which load much Python, name their ports within
    15 seconds. No option changes that, so the ports are chosen and announced for them."""
    from ray._private.node import Node
    from ray._raylet import persist_port

    start_raylet = Node.start_raylet

    def with_ports(node, *arguments, **options):
        for name, port in zip(_AGENT_PORTS, _free_ports(), strict=True):
            setattr(node._ray_params, name, port)
            persist_port(node.get_session_dir_path(), node._node_id, name, port)
        start_raylet(node, *arguments, **options)

    with mock.patch.object(Node, "start_raylet", with_ports):
        yield


def _free_ports():
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _AGENT_PORTS]
        return [each.getsockname()[1] for each in held]
