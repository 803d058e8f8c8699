"""The servers that the demo watches. It holds every port that it asks Portchecks to probe."""

import select
import socket
import threading
import time
from contextlib import suppress
from typing import NamedTuple

_SWITCH_SECONDS = 150


class DemoServer(NamedTuple):
    name: str
    tags: str
    open_ports: tuple[int, ...]
    closed_ports: tuple[int, ...]
    wrong: tuple[int, ...] = ()  # Ports that do the opposite of what is expected.
    comes_and_goes: bool = False
    parent: str = ""


_WEB = ((8080, 8443), (3306, 5432, 6379))
SERVERS = [
    DemoServer("shop-gateway", "prod shop", (2222,), (8080,)),
    DemoServer("shop-web-1", "prod shop", *_WEB),
    DemoServer("shop-web-2", "prod shop", *_WEB, wrong=(8443,), comes_and_goes=True),
    DemoServer(
        "shop-cache", "prod shop", (2222,), (6379, 11211), wrong=(6379,), parent="shop-gateway"
    ),
    DemoServer("shop-db", "prod shop", (2222,), (5432, 9100), parent="shop-gateway"),
    DemoServer("blog", "prod", *_WEB),
    DemoServer("search", "prod", (8443,), (9200, 5601)),
    DemoServer("build-runner", "internal", (2222, 8080), (2375,), wrong=(8080,)),
    DemoServer("staging-web", "staging", *_WEB),
]


def address_of(server: DemoServer) -> str:
    return f"127.77.0.{SERVERS.index(server) + 1}"


def hold_ports() -> set[tuple[str, int]]:
    """Returns the ports that it got. One that something else is using is left out of the demo."""
    held, switched = {}, []
    for server in SERVERS:
        for port in server.open_ports + server.closed_ports:
            target = address_of(server), port
            with suppress(OSError):
                listens = (port in server.open_ports) != (port in server.wrong)
                held[target] = _bind(target, listens)
                if server.comes_and_goes and port in server.wrong:
                    switched.append(target)
    threading.Thread(target=_serve, args=(held, switched), daemon=True).start()
    return set(held)


def _bind(target: tuple[str, int], listens: bool) -> socket.socket:
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(target)
    if listens:
        holder.listen()
    return holder


def _listens(holder: socket.socket) -> bool:
    return bool(holder.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))


def _serve(held: dict[tuple[str, int], socket.socket], switched: list[tuple[str, int]]) -> None:
    while True:
        switch_at = time.monotonic() + _SWITCH_SECONDS
        while (wait := switch_at - time.monotonic()) > 0:
            for ready in select.select(list(filter(_listens, held.values())), [], [], wait)[0]:
                ready.accept()[0].close()
        for target in switched:
            listened = _listens(held[target])
            held[target].close()
            held[target] = _bind(target, not listened)
