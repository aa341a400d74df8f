"""Debuginfod servers on loopback: the real one, and one that answers as a test says."""

import contextlib
import http.server
import select
import socket
import subprocess
import tempfile
import threading

from harness.machine import stop, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], check=True, text=True, capture_output=True,
                           env={"PATH": "/usr/bin", "DEBUGINFOD_URLS": ""}).stdout
    return notes.split("Build ID: ")[1].split()[0]


@contextlib.contextmanager
def real_server(host, folder, ready_with):
    """Serves the folder, and gives its address once it has indexed the files `ready_with`. It
    listens on every interface, so it runs on a host of `network`."""
    inside = ["nsenter", f"--net={host.namespace}"]
    env = {"PATH": "/usr/bin", "HOME": str(folder), "DEBUGINFOD_URLS": ""}
    url = "http://127.0.0.1:8002"
    server = subprocess.Popen(
        [*inside, "debuginfod", "--database", f"{folder}.sqlite", "-F", folder], env=env,
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)

    def serves(wanted):
        with tempfile.TemporaryDirectory() as cache:
            return subprocess.run(
                [*inside, "debuginfod-find", "debuginfo", wanted], capture_output=True,
                env={**env, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": cache}).returncode == 0

    try:
        for wanted in map(build_id, ready_with):
            wait_for(lambda: serves(wanted), "debuginfod to index its files")
        yield url
    finally:
        stop(server)


class ScriptedServer:
    """Sends `answer` for whatever is asked. While that is None, it keeps the client waiting: for
    any word at all, or with `begins` for all but the first byte."""

    def __init__(self, begins=False):
        self.answer, self.asked, self.closing = None, [], threading.Event()
        self.kept_waiting, self.overlapped = [], False
        outer = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                answer = outer.answer
                # A client has no more to send, so a socket is readable once it has hung up.
                hung_up, _, _ = select.select(outer.kept_waiting, [], [], 0)
                outer.overlapped |= len(hung_up) < len(outer.kept_waiting)
                outer.asked.append(self.path)
                if answer is None:
                    if begins:
                        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 1000\r\n\r\n\x7f")
                    outer.kept_waiting.append(self.connection)
                    outer.closing.wait()
                    return
                self.send_response(200)
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            def log_message(self, *_):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server.server_port}"}

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()
