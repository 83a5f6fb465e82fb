"""The viewer's HTTP server.

It listens on loopback, but any site that the user has open can send requests there, or point a name
of its own at that address. So a request must name loopback as its host, and a browser's must come
from this very origin. The page in turn may load and run nothing but our own files.
"""

import os
import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from samebits.factorio.exchange.strings import SIZE_LIMIT
from samebits.factorio.viewer.answers import Answers, Content, json_content
from samebits.support.errors import BadInput
from samebits.support.files import parse_json, record_fields

# Any free port would do, but with the same one each time a bookmark keeps working.
DEFAULT_PORT = 8473
_LOOPBACK = "127.0.0.1"
# The port may be another than ours, as at the near end of an SSH tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_PAGE_FOLDER = Path(__file__).with_name("page")
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ViewerServer(ThreadingTCPServer):
    daemon_threads = True
    # On Windows this would let two servers share a port.
    allow_reuse_address = os.name == "posix"

    def __init__(self, answers: Answers, port: int) -> None:
        self.answers = answers
        self.files = {
            f"/{path.name}": Content(_MEDIA_TYPES[path.suffix], path.read_bytes())
            for path in _PAGE_FOLDER.iterdir()
            if path.suffix in _MEDIA_TYPES
        }
        self.files["/"] = self.files["/index.html"]
        super().__init__((_LOOPBACK, port), _Handler)

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_address[1]}/"


def open_server(answers: Answers, port: int | None) -> ViewerServer:
    """On `port`, or else on the default port or, if that is taken, on any that is free."""
    try:
        return ViewerServer(answers, DEFAULT_PORT if port is None else port)
    except OSError as error:
        if port is None:
            return ViewerServer(answers, 0)
        raise BadInput(
            f"cannot listen on port {port}: {error.strerror}", hint="Give another --port."
        ) from None


class _Handler(BaseHTTPRequestHandler):
    server: ViewerServer
    protocol_version = "HTTP/1.1"
    # Otherwise a body waits some 40 ms for the acknowledgement of its headers.
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A page that is closed or reloaded leaves its last answers unread.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """A map takes hundreds of requests, which would flood the terminal."""

    def do_GET(self) -> None:
        if not self._is_own():
            return
        if file := self.server.files.get(self.path.partition("?")[0]):
            self._send(HTTPStatus.OK, file)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "no such page")

    def do_POST(self) -> None:
        if not self._is_own():
            return
        answer = self.server.answers.by_topic.get(self.path.removeprefix("/api/"))
        length = self.headers.get("Content-Length", "")
        if answer is None:
            self._refuse(HTTPStatus.NOT_FOUND, "no such question")
        elif not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > SIZE_LIMIT:
            self._refuse(HTTPStatus.BAD_REQUEST, f"a question has at most {SIZE_LIMIT:,} bytes")
        else:
            text = self.rfile.read(int(length)).decode(errors="replace")
            try:
                with record_fields("the question"):
                    content = answer(parse_json(text, "the question"))
            except BadInput as error:
                self._refuse(HTTPStatus.BAD_REQUEST, str(error))
            else:
                self._send(HTTPStatus.OK, content)

    def _is_own(self) -> bool:
        """Refuses the request if it is not."""
        host = self.headers.get("Host", "")
        if (
            _OWN_HOST.fullmatch(host)
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        ):
            return True
        message = "the viewer answers only its own page. Put its address in the address bar"
        self._refuse(HTTPStatus.FORBIDDEN, message)
        return False

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        # A body that was left unread must not be taken for the next request.
        self.close_connection = True
        self._send(status, json_content({"error": message}))

    def _send(self, status: HTTPStatus, content: Content) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content.media_type)
        self.send_header("Content-Length", str(len(content.body)))
        self.send_header("Connection", "close" if self.close_connection else "keep-alive")
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.body)
