"""A file server on loopback that can misbehave as real ones do."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Server:
    commit = "c0ffee"

    def __init__(self):
        self.files = {}
        # Each request's path and offset.
        self.requests = []
        # The connection drops after this many bytes of each answer.
        self.drop_after = None
        self.honours_ranges = True
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _handler(server):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path = unquote(self.path.partition("?")[0])
                offset = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
                offset *= server.honours_ranges
                server.requests.append((path, offset))
                if path not in server.files:
                    self.send_error(404)
                    return
                rest = server.files[path][offset:]
                self.send_response(206 if offset else 200)
                self.send_header("Content-Length", str(len(rest)))
                self.send_header("X-Repo-Commit", server.commit)
                self.end_headers()
                try:
                    self.wfile.write(rest[: server.drop_after])
                except ConnectionError:
                    return

            def log_message(self, *_):
                pass

        return Handler


def refusing_address():
    """A socket of our own that takes no connection, and its address."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held, f"http://127.0.0.1:{held.getsockname()[1]}"
