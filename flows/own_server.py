"""A Prefect server that lasts as long as one command, on the user's own Prefect database, behind a password.

Prefect would start one only after every import, open to every local user, and in a process that Ctrl-C ends too soon
and a kill leaves behind.
"""

import atexit
import functools
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from docclean.child import Child, ChildDied, last_words
from docclean.errors import SetupError
from docclean.imports import quick_imports
from flows import home

HOST = "127.0.0.1"
STOP_SECONDS = 5
TEMPORARY = {
    "PREFECT_UI_ENABLED": "0",
    # Our flows use no blocks, and looking for new ones imports every Prefect plug-in.
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "0",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "0",
    # Only a lasting server ever deletes old events.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "0",
}

_servers: list[Any] = []
_stopped = threading.Event()


def given_password() -> str | None:
    return os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or os.environ.get("PREFECT_API_AUTH_STRING")


def new_password() -> str:
    return f"docclean:{secrets.token_urlsafe()}"


@functools.cache
def start_temporary() -> tuple[str, str] | None:
    """Its address and password. Returns at once, so that the caller can import while the server does."""
    if os.environ.get("PREFECT_API_URL"):
        return None
    password = given_password() or new_password()
    return _start(0, True, password, TEMPORARY), password


def unless_configured() -> AbstractContextManager:
    """Run flows in this. A profile may name a server too."""
    from prefect.settings import get_current_settings

    server = None if get_current_settings().api.url else start_temporary()
    return connected(*server) if server else nullcontext()


def connected(url: str, password: str) -> AbstractContextManager:
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    return temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password})


@contextmanager
def naming_faults() -> Iterator[None]:
    """Of a server that the user has named."""
    import httpx

    try:
        yield
    except (RuntimeError, httpx.HTTPError) as error:
        fault = error.__cause__ if isinstance(error, RuntimeError) else error
        if not isinstance(fault, httpx.HTTPError):
            raise
        server = f"The Prefect server at {fault.request.url.copy_with(path='/api', query=None)}"
        if isinstance(fault, httpx.HTTPStatusError) and fault.response.status_code in (401, 403):
            raise SetupError(f"{server} wants a password.", "Put the right one in PREFECT_API_AUTH_STRING.") from error
        raise SetupError(f"{server} cannot be used ({fault}).", "Start it, or unset PREFECT_API_URL.") from error


def start_full(port: int, password: str) -> None:
    """With Prefect's scheduler and its web pages. Raises OSError if the port is taken."""
    _start(port, False, password, {"PREFECT_API_URL": url_at(port)})


def url_at(port: int) -> str:
    return f"http://{HOST}:{port}/api"


def _start(port: int, temporary: bool, password: str, environment: dict[str, str]) -> str:
    home.private("")  # so that a home that cannot be written is said here
    child = Child(environment | dict.fromkeys(["PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"], password))
    atexit.register(_stop, child)  # Prefect sends its last events as the interpreter shuts down
    return url_at(child.call(_listen, port, temporary, password))


def _stop(child: Child) -> None:
    with suppress(ChildDied):
        child.call(_shut_down, timeout=STOP_SECONDS)
    child.kill()


def _listen(port: int, temporary: bool, password: str) -> int:
    """Requests wait in the socket's queue until the server is up."""
    # A service manager signals every process at once, but the command needs its server to the last.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    listener = socket.create_server((HOST, port))
    port = listener.getsockname()[1]
    last_words.append(functools.partial(_close_killed_runs, url_at(port), password))
    threading.Thread(target=_serve, args=[listener, temporary], daemon=True).start()
    return port


def _close_killed_runs(url: str, password: str) -> None:
    if _servers and _servers[0].started:
        from flows.records import close_killed_runs

        with connected(url, password):
            close_killed_runs()


def _serve(listener: socket.socket, temporary: bool) -> None:
    try:
        with quick_imports():
            from prefect.settings import get_current_settings

            if temporary and get_current_settings().api.url:
                return
            import uvicorn
            from prefect.server.api.server import create_app

            server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=temporary), log_level="error", lifespan="on"))
        _servers.append(server)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        # Two servers that start at once would both migrate the database.
        with home.hold("migration", wait=True) or nullcontext():
            thread.start()
            while thread.is_alive() and not server.started:
                time.sleep(0.02)
        thread.join()
    finally:
        listener.close()
        _stopped.set()


def _shut_down() -> None:
    for server in _servers:
        server.should_exit = True
        _stopped.wait()
