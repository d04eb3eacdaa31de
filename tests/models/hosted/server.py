"""A provider on loopback. A test sets how it answers (`model`) and how it fails (`fault`)."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread

KEY = "dummy-key-for-loopback"
KEY_HEADERS = ("x-goog-api-key", "api-key", "authorization")
DROP = "drop the connection"
CUT = "close the connection halfway through the body"
TRICKLE = "send a byte now and then, for ever"


@dataclass
class Seen:
    """A request, read back from the wire. Items are the bytes of an image, or a text."""

    path: str
    headers: dict
    body: dict
    size: int
    parts: list

    @cached_property
    def _items(self):
        images = [part for part in self.parts if isinstance(part, bytes)]
        text = "".join(part if isinstance(part, str) else "<image>" for part in self.parts)
        items = images or re.findall('"""(.*?)"""', text, re.DOTALL)
        answers = [ord(letter) - ord("A") for letter in re.findall(r"Answer: ([A-Z])\.", text)]
        return list(zip(items, answers, strict=False)), items[len(answers) :]

    @property
    def demonstrations(self):
        return self._items[0]

    @property
    def queries(self):
        return self._items[1]

    @cached_property
    def digest(self):
        parts = (part if isinstance(part, bytes) else part.encode() for part in self.parts)
        return sha256(b"".join(parts)).hexdigest()


class Server(ThreadingHTTPServer):
    """`model(seen)` gives a text or (text, ending).

    `fault(seen)` gives None, DROP, CUT, TRICKLE or (status, body[, headers]).
    """

    request_queue_size = 64

    def __init__(self, protocol, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.protocol, self.model = protocol, model
        self.fault = lambda seen: None
        self.version = protocol.model.rpartition(":")[2] + "-001"
        self.latency = 0
        self.key = KEY
        self.prompt_tokens = lambda seen: 1000
        self.requests, self.answered, self.sign_ins = [], [], []
        self.closed = Event()
        self.under_way = self.most_under_way = 0
        self.lock = Lock()
        self.url = f"http://127.0.0.1:{self.server_port}{protocol.path}"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        own = {self.protocol.url_variable: self.url, self.protocol.key_variable: KEY}
        return own | getattr(self.protocol, "variables", {})

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def respond(self, seen):
        key = next(filter(None, map(seen.headers.get, KEY_HEADERS)), "")
        if self.key and key.removeprefix("Bearer ") != self.key:
            return self.protocol.bad_key(key)
        if fault := self.fault(seen):
            return fault
        time.sleep(self.latency)
        with self.lock:
            said = self.model(seen)
            self.answered.append(seen)
        text, ending = (said, "finished") if isinstance(said, str) else said
        return 200, self.protocol.reply(text, ending, self.version, self.prompt_tokens(seen))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # clients time out, and are killed
            super().handle()

    def do_GET(self):
        self._send(200, self.server.protocol.listing)

    def do_POST(self):
        server, size = self.server, int(self.headers["content-length"])
        if len(raw := self.rfile.read(size)) < size:
            raise ConnectionError
        if self.path == "/token":
            server.sign_ins.append(raw)
            self._send(200, {"access_token": KEY, "expires_in": 3600})
            return
        body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path, headers, body, size, server.protocol.parts(body))
        with server.lock:
            server.requests.append(seen)
            server.under_way += 1
            server.most_under_way = max(server.most_under_way, server.under_way)
        response = server.respond(seen)
        with server.lock:
            server.under_way -= 1
        if response == CUT:
            self._send(200, b'{"cut": ', {"content-length": "100"})
        if response == TRICKLE:
            self._send(200, b"", {"content-length": "100000"})
            while not server.closed.wait(0.02):
                self.wfile.write(b" ")
        if response in (DROP, CUT, TRICKLE):
            self.close_connection = True
        else:
            self._send(*response)

    def _send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": str(len(data))}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
