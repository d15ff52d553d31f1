"""A Prefect server that lasts as long as one command, on the user's own Prefect database.

Prefect would start one only after every import, and in a process that Ctrl-C ends too soon and a kill leaves behind.
"""

import atexit
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from docclean.child import Child, ChildDied
from docclean.imports import quick_imports

HOST = "127.0.0.1"
STOP_SECONDS = 5
TEMPORARY = {
    "PREFECT_UI_ENABLED": "0",
    # Our flows use no blocks, and looking for new ones imports every Prefect plug-in.
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "0",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "0",
}

_servers: list[Any] = []
_stopped = threading.Event()


def start_temporary() -> Callable[[], AbstractContextManager]:
    """Returns at once, so that the caller can import while the server does. Run flows in what it returns."""
    if os.environ.get("PREFECT_API_URL"):
        return nullcontext
    url = _start(0, True, TEMPORARY)

    def in_use() -> AbstractContextManager:
        from prefect.settings import PREFECT_API_URL, temporary_settings

        return temporary_settings({PREFECT_API_URL: url}) if _is_wanted() else nullcontext()

    return in_use


def start_full(port: int) -> None:
    """With Prefect's scheduler and its web pages. Raises OSError if the port is taken."""
    _start(port, False, {"PREFECT_API_URL": url_at(port)})


def url_at(port: int) -> str:
    return f"http://{HOST}:{port}/api"


def _start(port: int, temporary: bool, environment: dict[str, str]) -> str:
    child = Child(environment)
    atexit.register(_stop, child)  # Prefect sends its last events as the interpreter shuts down
    return url_at(child.call(_listen, port, temporary))


def _is_wanted() -> bool:
    """A profile may name a server, or forbid a temporary one."""
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    return not settings.api.url and settings.server.ephemeral.enabled


def _stop(child: Child) -> None:
    with suppress(ChildDied):
        child.call(_shut_down, timeout=STOP_SECONDS)
    child.kill()


def _listen(port: int, temporary: bool) -> int:
    """Requests wait in the socket's queue until the server is up."""
    # A service manager signals every process at once, but the command needs its server to the last.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    listener = socket.create_server((HOST, port))
    threading.Thread(target=_serve, args=[listener, temporary], daemon=True).start()
    return int(listener.getsockname()[1])


def _serve(listener: socket.socket, temporary: bool) -> None:
    try:
        with quick_imports():
            if temporary and not _is_wanted():
                return
            import uvicorn
            from prefect.server.api.server import create_app

            server = uvicorn.Server(uvicorn.Config(create_app(ephemeral=temporary), log_level="error", lifespan="on"))
        _servers.append(server)
        server.run([listener])
    finally:
        listener.close()
        _stopped.set()


def _shut_down() -> None:
    for server in _servers:
        server.should_exit = True
        _stopped.wait()
