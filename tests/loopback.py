"""A file server on the loopback interface, with the faults of real ones."""

import re
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, byte_range = (
            self.server,
            re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", "")),
        )
        start = int(byte_range[1]) if byte_range and server.ranges else 0
        server.requests.append((self.path[1:], byte_range and int(byte_range[1])))
        if server.statuses:
            return self.send_error(server.statuses.pop(0))
        if not (file := server.folder / self.path[1:]).is_file():
            return self.send_error(404)
        if not (body := file.read_bytes()[start:]):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        if start:
            body = body[: server.max_range_bytes]
        if server.content_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            return self.wfile.write(body[: server.drop_after])

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(folder=folder, ranges=True, drop_after=None, statuses=[], requests=[])
        server.content_length, server.max_range_bytes = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
