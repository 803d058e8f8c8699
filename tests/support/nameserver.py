"""A name server on loopback, cheap enough to answer a benchmark."""

import heapq
import select
import socket
import struct
import threading
import time
from collections import Counter

NOERROR, SERVFAIL, NXDOMAIN = 0, 2, 3
A, AAAA = 1, 28


class NameServer:
    """Answers from `records`. Change `records`, `delays` and `failing` while it runs.

    `failing` holds names, or (name, query type) pairs, that get SERVFAIL. Either is a key of
    `delays` too.
    """

    def __init__(self, records=None, ttl=60):
        self.records = records or {}
        self.ttl = ttl
        self.delays = {}
        self.failing = set()
        self.asked = Counter()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        self._socket.close()

    def _serve(self):
        held, queries = [], select.poll()
        queries.register(self._socket, select.POLLIN)
        while not self._stopping:
            if queries.poll(20):
                query, client = self._socket.recvfrom(1500)
                delay, reply = self._answer(query)
                heapq.heappush(held, (time.monotonic() + delay, reply, client))
            while held and held[0][0] <= time.monotonic():
                self._socket.sendto(*heapq.heappop(held)[1:])

    def _answer(self, query):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length])
            at += 1 + length
        name = b".".join(labels).decode().lower()
        (kind,) = struct.unpack_from("!H", query, at + 1)
        self.asked[name] += 1

        code = NOERROR if name in self.records else NXDOMAIN
        addresses = [a for a in self.records.get(name, ()) if (":" in a) == (kind == AAAA)]
        if name in self.failing or (name, kind) in self.failing:
            code, addresses = SERVFAIL, []
        reply = query[:2] + struct.pack("!5H", 0x8180 | code, 1, len(addresses), 0, 0)
        reply += query[12 : at + 5]
        for address in addresses:
            packed = socket.inet_pton(socket.AF_INET6 if kind == AAAA else socket.AF_INET, address)
            reply += struct.pack("!3HIH", 0xC00C, kind, 1, self.ttl, len(packed)) + packed
        return self.delays.get((name, kind), self.delays.get(name, 0)), reply
