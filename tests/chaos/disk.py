"""A disk that can really be filled."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import SkipTest

from tests.support.services import Postgres


class CannotMount(SkipTest):
    def __init__(self):
        super().__init__("a full disk needs the right to mount a tmpfs")


class SmallDisk:
    """A tmpfs, for as long as the `with` block lasts. Mounting it takes root."""

    def __init__(self, megabytes):
        self._size = f"size={megabytes}m"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="portchecks-disk-"))
        command = ["mount", "-t", "tmpfs", "-o", self._size, "tmpfs", self.folder]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            self.folder.rmdir()
            raise CannotMount
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.folder], check=True)
        self.folder.rmdir()

    @contextmanager
    def full(self):
        filler = self.folder / "filler"
        try:
            with filler.open("wb", buffering=0) as file:
                # Others write meanwhile, so the last of it goes in small steps.
                os.posix_fallocate(file.fileno(), 0, max(1, self._free() - (20 << 20)))
                file.seek(0, os.SEEK_END)
                with suppress(OSError):
                    while True:
                        file.write(bytes(1 << 16))
            yield
        finally:
            filler.unlink()

    def _free(self):
        return shutil.disk_usage(self.folder).free


class PostgresOnDisk(Postgres):
    def __init__(self, disk, **options):
        super().__init__(**options)
        self._data = disk.folder / "postgres"

    def start_if_down(self):
        """It gives up when the log that it writes ahead finds no room."""
        if self._process.poll() is not None:
            self.start()

    def _prepare(self):
        self._data.mkdir()
        shutil.chown(self._data, "nobody")
        (self.folder / "data").symlink_to(self._data)
        super()._prepare()
