"""The files that cost most to import, sent to the web server while another team uses its pages."""

import http.client
import io
import re
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import openpyxl
import psutil

from benchmarks.checks import address_of
from benchmarks.product import Product, installed
from benchmarks.punctuality import quantile
from benchmarks.report import Result
from benchmarks.run import Run

_ROWS = 500_000
_MEMORY_MB = 400
_PAGE_MS = 200
_TEAMS = ("large", "small", "third", "fourth")
_SIGN_IN = """
from django.test import Client
from portchecks.accounts.models import Team, User
Team.objects.filter(slug="small").update(max_checks=1000)
(client := Client()).force_login(User.objects.get(teams__slug="other"))
print("session", client.session.session_key)
"""
# One such character makes Python hold a whole text at four bytes a character.
_WIDE = "\N{GRINNING FACE}"


class Upload(NamedTuple):
    name: str
    write: Callable[[int], str | bytes]  # Given how many checks a file may list.
    status: int
    cpu_seconds: float
    team: str = "large"
    query: str = "dry_run=true"


def _servers(rows: int, label: str = "a") -> str:
    lines = (f"{_WIDE}{n:060},{address_of(n)},443,1d,{label}{n}\n" for n in range(rows))
    return "server,host,port,interval,label\n" + "".join(lines)


def _accents(rows: int) -> str:
    # Normalising sorts them, by insertion.
    accents = "\N{COMBINING ACUTE ACCENT}\N{COMBINING DOT BELOW}" * 40_000
    return "host,port,label\n" + "".join(f"a,{n + 1},{accents}\n" for n in range(rows // 2000))


def _masscan(rows: int) -> str:
    port = '{"port":443,"proto":"tcp","status":"open","ttl":64}'
    records = (f'{{"ip":"{address_of(n)}","timestamp":"1","ports":[{port}]}}' for n in range(rows))
    return "[\n" + ",\n".join(records) + "\n]"


def _masscan_record(rows: int) -> str:
    return '{"ip":"127.16.0.1","ports":[' + "{}," * 32 * rows + "{}]}"


def _file_sd(rows: int) -> str:
    labels = f'"labels":{{"a":"€{_WIDE}","b":"{"b" * 30}"}}'
    groups = (f'{{"targets":["{address_of(n)}:443"],{labels}}}' for n in range(rows))
    return f"[{','.join(groups)}]"


def _yaml(rows: int) -> str:
    server = "- {{host: {}, name: {}{:020}, profile: One, tags: t{}}}\n"
    servers = (server.format(address_of(n), _WIDE, n, n) for n in range(rows))
    return "profiles:\n- {name: One, open: 443}\nservers:\n" + "".join(servers)


def _aliases(rows: int) -> str:
    return f"endpoints:\n- name: &a {'a' * rows}\n" + "- {name: *a, url: *a}\n" * rows


def _nmap(rows: int) -> str:
    port = '<port protocol="tcp" portid="{}"><state state="open"/></port>'
    ports = "".join(port.format(n + 1) for n in range(10))
    hosts = (
        f'<host><address addr="{address_of(n)}"/><ports>{ports}</ports></host>'
        for n in range(rows // 10)
    )
    return f"<nmaprun>{''.join(hosts)}</nmaprun>"


def _workbook(rows: Iterable[str]) -> bytes:
    book, blank, file = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["host", "port", "label"])
    book.save(blank)
    with zipfile.ZipFile(blank) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            head, end, tail = old.read(name).partition(b"</sheetData>")
            new.writestr(name, head + "".join(rows).encode() + end + tail if end else head)
        # Or it would be refused for how well it is packed.
        unpacked = sum(part.file_size for part in new.infolist())
        new.writestr("padding", bytes(unpacked // 99), zipfile.ZIP_STORED)
    return file.getvalue()


def _wide_rows(rows: int, width: int) -> bytes:
    return _workbook([f"<row>{'<c/>' * width}</row>"] * max(1, 24 * rows // width))


def _long_sheet(rows: int) -> bytes:
    # LibreOffice writes these on every row.
    style = 'customFormat="false" ht="12.8" hidden="false" customHeight="false" outlineLevel="0"'
    text = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    return _workbook(
        f"<row {style}>{text(address_of(n))}<c><v>443</v></c>{text(f'{_WIDE}{n:099}')}</row>"
        for n in range(rows)
    )


UPLOADS = (
    Upload("One check", lambda _: "host,port\n127.16.0.1,443", 200, 0.3),
    Upload("Blank lines", lambda _: "\n" * 200_000, 400, 4),
    Upload(
        "Unclosed brackets",
        lambda rows: "# Nmap 7 scan\n" + ("Host: a (" * 11_000 + "\n") * (rows // 1000),
        200,
        6,
    ),
    Upload(
        "A wide header",
        lambda rows: "host,port" + "," * 16_000 + "\n" + "a.test,1\n" * rows,
        200,
        30,
    ),
    Upload("A row of many lines", lambda rows: "host,port\n" + f'"\n",{"ab," * 30}' * rows, 400, 6),
    Upload("Accents", _accents, 400, 6),
    Upload("YAML aliases", _aliases, 400, 6),
    Upload("One XML attribute", lambda rows: f'<nmaprun a="{"a" * 100 * rows}"/>', 400, 6),
    Upload("One masscan record", _masscan_record, 400, 6),
    Upload("masscan's commas", lambda rows: _masscan(1) + "," * 100 * rows, 200, 6),
    Upload("xlsx, one wide row", partial(_wide_rows, width=12_000_000), 400, 6),
    Upload("xlsx, the widest rows", partial(_wide_rows, width=16_384), 200, 60),
    Upload("xlsx, 500,000 servers", _long_sheet, 200, 120),
    Upload("masscan, 500,000 servers", _masscan, 200, 90),
    Upload("file_sd, 500,000 groups", _file_sd, 200, 90),
    Upload("nmap, 500,000 ports", _nmap, 200, 60),
    Upload("YAML, 500,000 servers", _yaml, 200, 180),
    Upload("CSV, over the quota", _servers, 400, 90, team="small"),
    Upload("CSV, 500,000 servers stored", _servers, 200, 240, query=""),
    Upload("CSV, all changed", partial(_servers, label="b"), 200, 180, query=""),
    Upload("CSV, all pruned", lambda _: _servers(1), 200, 400, query="prune=true"),
)


class _Seen(NamedTuple):
    statuses: list[int]
    cpu_seconds: float
    peak_mb: int  # Of the largest process.
    processes: int
    page_ms: list[float]


def uploads(run: Run) -> Result:
    """The worst files within the limits, one by one and then from several teams at once."""
    result, rows = Result(), run.scaled(_ROWS)
    with installed(run) as product:
        site, page_ms = _Site(run, product), []
        for upload in UPLOADS:
            run.say(f"uploading: {upload.name}")
            seen = site.send(upload.write(rows), [upload.team], upload.query)
            page_ms += seen.page_ms
            # A smaller file may be within the limit that the full one passes.
            if seen.statuses != [upload.status] and not run.options.is_smoke:
                raise RuntimeError(f"{upload.name} was answered with {seen.statuses[0]}.")
            result.add(f"{upload.name}: CPU", seen.cpu_seconds, "s", at_most=upload.cpu_seconds)
            result.add(f"{upload.name}: memory", seen.peak_mb, "MB", at_most=_MEMORY_MB)
        result.add("Another team's page: p95", _p95(page_ms), "ms", at_most=_PAGE_MS)

        seen = site.send(_masscan(rows), _TEAMS * 3, "dry_run=true")
        if set(seen.statuses) - {200, 400, 429}:
            raise RuntimeError(f"Uploads at once were answered with {seen.statuses}.")
        result.add("12 at once: import processes", seen.processes, at_most=2)
        result.add("12 at once: memory", seen.peak_mb, "MB", at_most=_MEMORY_MB)
        result.add("12 at once: the page's p95", _p95(seen.page_ms), "ms", at_most=_PAGE_MS)
    return result


class _Site:
    """The web server alone. With no worker, nothing that the files name is probed."""

    def __init__(self, run: Run, product: Product) -> None:
        self._stack = stack = product.stack
        product.manage("migrate")
        product.add(run.checks("other", 1000))
        self._tokens = {}
        for team in _TEAMS:
            product.manage("create_team", team, "--owner", f"{team}@example.test")
            self._tokens[team] = stack.manage("create_token", "--team", team).stdout.strip()
        product.manage("shell", "-c", _SIGN_IN)
        self._cookie = {"Cookie": f"sessionid={stack.log('shell').split()[-1]}"}
        command = ["-m", "uvicorn", "config.asgi:application", f"--port={stack.port}"]
        self._web = psutil.Process(stack.start("web", [sys.executable, *command]).pid)
        stack.wait_for_log("web", "Uvicorn running")
        self._load_page()

    def send(self, content: str | bytes, teams: Sequence[str], query: str) -> _Seen:
        body = content.encode() if isinstance(content, str) else content
        path, before = f"/api/v1/import/?{query}", self._web.cpu_times()
        peak_mb, processes, page_ms = 0, 0, []
        with ThreadPoolExecutor(len(teams)) as pool:
            headers = ({"Authorization": f"Bearer {self._tokens[team]}"} for team in teams)
            answers = [pool.submit(self._request, "POST", path, each, body) for each in headers]
            while True:
                children = self._web.children()
                processes = max(processes, len(children))
                peak_mb = max(peak_mb, *map(_peak_mb, [self._web, *children]))
                if all(answer.done() for answer in answers):
                    break
                time.sleep(0.1)
                if time.monotonic() - self._page_loaded_at > 1:
                    page_ms.append(self._load_page())
        after = self._web.cpu_times()
        in_web = after.user + after.system - before.user - before.system
        in_imports = after.children_user - before.children_user
        in_imports += after.children_system - before.children_system
        # While an import has a process of its own, the web server's time goes to the page.
        cpu_seconds = round(in_imports or in_web, 2)
        return _Seen([each.result() for each in answers], cpu_seconds, peak_mb, processes, page_ms)

    def _load_page(self) -> float:
        start = time.monotonic()
        if (status := self._request("GET", "/teams/other/", self._cookie)) != 200:
            raise RuntimeError(f"The page answered {status}.")
        self._page_loaded_at = time.monotonic()
        return (self._page_loaded_at - start) * 1000

    def _request(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> int:
        with closing(http.client.HTTPConnection("127.0.0.1", self._stack.port)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.read()
        return response.status


def _peak_mb(process: psutil.Process) -> int:
    """The highest RSS so far, or nothing if it has just ended."""
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(peak[1]) >> 10
    return 0


def _p95(times: list[float]) -> float | None:
    return quantile(sorted(times), 0.95) if times else None
