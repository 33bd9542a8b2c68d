"""A port that was chosen for one station's files is not chosen for another's."""

import socket

import pytest

from edge.files import ports


def test_a_chosen_port_is_passed_over_and_its_own_server_can_bind_it(monkeypatch):
    (first,) = ports.free_ports(1)
    offered, choice = [first], ports.choice
    monkeypatch.setattr(ports, "choice", lambda all: offered.pop() if offered else choice(all))
    assert ports.free_ports(1) != [first]
    with socket.create_server(("127.0.0.1", first)) as server:
        assert server.getsockname()[1] == first


def test_with_no_port_left_it_says_so():
    with pytest.raises(OSError, match="too few free ports"):
        ports.free_ports(1, barred=range(65536))
