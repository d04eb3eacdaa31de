"""A pytest plugin that keeps these tests, and the runs that they start, off the network."""

import socket

import pytest


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    look_up, connect = socket.getaddrinfo, socket.socket.connect
    refused = []

    def require_loopback(host):
        if host != "127.0.0.1":
            refused.append(host)
            # Not an Exception, which the retries would swallow.
            pytest.fail(f"A test tried to reach {host}")

    def guarded_look_up(host, *arguments, **keywords):
        require_loopback(host)
        return look_up(host, *arguments, **keywords)

    def guarded_connect(self, address):
        require_loopback(address[0])
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    yield
    # An SDK may make its attempt in a thread of its own, where the failure goes unseen.
    assert not refused
