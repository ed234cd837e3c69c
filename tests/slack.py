"""A stand-in for a Slack incoming webhook, on a free loopback port."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Channel:
    url: str = ""
    status: int = 200
    body: str = ""
    retry_after: str | None = None
    attempts: int = 0
    messages: list = field(default_factory=list)

    def count(self, words):
        return sum(message.count(words) for message in self.messages)


@contextmanager
def slack():
    channel = Channel()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            channel.attempts += 1
            if channel.status == 200:
                channel.messages.append(body["text"])
            self.send_response(channel.status)
            self.send_header("Location", channel.url)
            if channel.retry_after:
                self.send_header("Retry-After", channel.retry_after)
            self.end_headers()
            self.wfile.write(channel.body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        channel.url = f"http://127.0.0.1:{server.server_port}/services/secret-part"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield channel
        server.shutdown()
