"""A small HTTP server that plays a service, or stands in front of one and misbehaves."""

import http.client
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LOOPBACK = "127.0.0.1"
FRAMING = {"connection", "transfer-encoding", "expect"}


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)  # Their names are in lower case.
    body: bytes = b""


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    is_cut_short: bool = False


# None closes the connection without a reply.
Behaviour = Callable[[Request], Reply | None]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        self.server.seen.append(Request(self.command, self.path, headers, body[:4096]))
        reply = self.server.behaviour(Request(self.command, self.path, headers, body))
        self.close_connection = reply is None or reply.is_cut_short
        if reply is None:
            return
        self.send_response_only(reply.status)
        for name, value in ({"content-length": str(len(reply.body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2 if reply.is_cut_short else None])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):  # Clients may hang up.
            super().handle()


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, behaviour: Behaviour) -> None:
        super().__init__((LOOPBACK, 0), Handler)
        self.behaviour = behaviour
        self.seen: list[Request] = []
        self.connections = 0
        self.address = f"{LOOPBACK}:{self.server_port}"
        self.url = f"http://{self.address}"

    def verify_request(self, *_: Any) -> bool:
        self.connections += 1
        return True


@contextmanager
def serve(behaviour: Behaviour, tls: ssl.SSLContext | None = None) -> Iterator[Server]:
    with Server(behaviour) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = f"https://{server.address}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def send(address: str, request: Request) -> Reply:
    with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
        headers = {name: value for name, value in request.headers.items() if name not in FRAMING}
        connection.request(request.method, request.target, request.body or None, headers)
        reply = connection.getresponse()
        headers = {name.lower(): value for name, value in reply.getheaders()}
        kept = {name: value for name, value in headers.items() if name not in FRAMING}
        return Reply(reply.status, reply.read(), kept)


def delayed(behaviour: Behaviour, seconds: float) -> Behaviour:
    def behave(request: Request) -> Reply | None:
        time.sleep(seconds)
        return behaviour(request)

    return behave


def unreliable(behaviour: Behaviour, share: float, seed: int) -> Behaviour:
    """Spoils that share of the requests, both before and after the server has acted on them."""
    chance = random.Random(seed)
    faults = ["refuse", "drop request", "drop reply", "hide reply", "cut", "delay"]

    def behave(request: Request) -> Reply | None:
        fault = chance.choice(faults) if chance.random() < share else None
        reply = None if fault in ("refuse", "drop request") else behaviour(request)
        if fault in ("refuse", "hide reply"):
            return Reply(503)
        if fault == "delay":
            time.sleep(0.1)
        if fault == "cut" and reply:
            reply.is_cut_short = True
        return None if fault == "drop reply" else reply

    return behave
