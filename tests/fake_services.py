"""Servers on loopback that speak the services' documented protocols, and misbehave on request."""

import json
import ssl
import subprocess
import time
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue
from threading import Event, Thread
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

TOKEN = "invented-token"
DROP, STALL = object(), object()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def _bytes(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class Request(NamedTuple):
    path: str
    query: dict
    at: float
    body: object = None

    @staticmethod
    def of(target, body=None):
        url = urlsplit(target)
        return Request(url.path, dict(parse_qsl(url.query)), time.time(), body)


class Script:
    """What a server does: `send` feeds its stream, and `refusals` answer the next connections."""

    def __init__(self):
        self.requests = []
        self.refusals = deque()  # Of status, headers and body.
        self.closing = Event()
        self._messages = Queue()

    def send(self, *messages):
        for message in messages:
            self._messages.put(message)

    def play(self, write, heartbeat=lambda: None):
        while not self.closing.is_set():
            try:
                message = self._messages.get(timeout=0.1)
            except Empty:
                heartbeat()
                continue
            if message is STALL:
                self.closing.wait()
            if message in (DROP, STALL):
                return
            write(_bytes(message))

    def to(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]


@contextmanager
def _serving(server, script, scheme):
    script.url = f"{scheme}://127.0.0.1:{server.socket.getsockname()[1]}"
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield script
    finally:
        script.closing.set()
        server.shutdown()
        server.socket.close()


def jetstream():
    script = Script()

    def greet(connection, request):
        script.requests.append(Request.of(request.path))
        if script.refusals:
            status, headers, body = script.refusals.popleft()
            reply = connection.respond(status, json.dumps(body))
            reply.headers.update(headers)
            return reply
        return None

    def handle(socket):
        with suppress(ConnectionClosed):
            script.play(lambda frame: socket.send(frame, text=True), socket.ping)
            socket.close_socket()  # With no closing handshake, as when a network fails.

    return _serving(serve(handle, "127.0.0.1", 0, process_request=greet), script, "ws")


def _http(script, answer, heartbeat):
    """`answer` gives a status and a body, or None for the stream."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            script.requests.append(request := Request.of(self.path, body and json.loads(body)))
            self.close_connection = True
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                self.reply(401, {}, {"error": "invalid token"})
            elif reply := answer(request):
                self.reply(*reply)
            elif script.refusals:
                self.reply(*script.refusals.popleft())
            else:
                self.send_response(200)
                self.send_header("Transfer-Encoding", "chunked")
                self.end_headers()
                with suppress(OSError):
                    script.play(self.chunk, lambda: self.chunk(heartbeat))

        do_POST = do_GET

        def chunk(self, data):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

        def reply(self, status, headers, body):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(_bytes(body))}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(_bytes(body))

        def log_message(self, *_):
            pass

    return _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler), script, "http")


@contextmanager
def self_signed(folder):
    """The port of a TLS server that no authority vouches for."""
    pem = folder / "server.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with _serving(server, Script(), "https"):
        yield server.server_port


def sse(event, data):
    return b"event: %b\ndata: %b\n\n" % (event.encode(), _bytes(data))


def mastodon():
    script = Script()
    script.timeline, script.streaming = [], None
    script.access, script.timeline_refusals = {}, deque()

    def answer(request):
        if request.path == "/api/v2/instance":
            url = (script.streaming or script.url).replace("http", "ws")
            return (
                200,
                {},
                {"configuration": {"urls": {"streaming": url}, "timelines_access": script.access}},
            )
        if request.path.startswith("/api/v1/timelines/"):
            if script.timeline_refusals:
                return script.timeline_refusals.popleft()
            limit, after = int(request.query["limit"]), request.query.get("min_id")
            newer = [it for it in script.timeline if int(it["id"]) > int(after or 0)]
            return 200, {}, (newer[:limit] if after else newer[-limit:])[::-1]
        return None

    return _http(script, answer, b":thump\n")


def x_line(message):
    return _bytes(message) + b"\r\n"


def x():
    script = Script()
    script.rules, script.searchable, script.search_refusals = [], [], deque()
    script.unknown_parameter = None

    def change_rules(body):
        if bad := [it for it in body.get("add", ()) if "nonsense:" in it["value"]]:
            return {"errors": [{"value": bad[0]["value"], "details": ["no such operator"]}]}
        gone = body.get("delete", {}).get("ids", ())
        added = [it | {"id": str(hash(it["value"]))} for it in body.get("add", ())]
        script.rules = [it for it in script.rules if it["id"] not in gone] + added
        return {"meta": {}}

    def answer(request):
        if script.unknown_parameter in request.query:
            return 400, {}, {"title": "Invalid Request"}
        if request.path.endswith("/rules"):
            return 200, {}, change_rules(request.body) if request.body else {"data": script.rules}
        if not request.path.endswith("/recent"):
            return None
        if script.search_refusals:
            return script.search_refusals.popleft()
        start, size = int(request.query.get("next_token", 0)), int(request.query["max_results"])
        found = script.searchable[::-1][start : start + size]
        more = {"next_token": str(start + size)} if start + size < len(script.searchable) else {}
        return (
            200,
            {},
            ({"data": found} if found else {}) | {"meta": {"result_count": len(found)} | more},
        )

    return _http(script, answer, b"\r\n")
