"""The fixture of one released format: a folder under `releases/`."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.compatibility import offers

FOLDER = Path(__file__).with_name("releases")
DATABASES = ("sqlite", "postgres")


@dataclass(frozen=True)
class Stored:
    """One database that a release wrote."""

    release: Path
    database: str

    def __str__(self):
        return f"{self.release.name}-{self.database}"

    @property
    def folder(self):
        return self.release / self.database

    @property
    def dump(self):
        return (self.folder / "dump.sql").read_text()

    @property
    def kept(self):
        """What lies outside the database: the secret key, passwords, tokens, links and mail."""
        return yaml.safe_load((self.folder / "kept.yaml").read_text())

    @property
    def answers(self):
        """What the release itself read from the dump."""
        return yaml.safe_load((self.folder / "answers.yaml").read_text())

    @property
    def offers(self):
        return offers.parse((self.release / "offers.txt").read_text())


def all_stored(databases=DATABASES):
    releases = sorted(folder for folder in FOLDER.iterdir() if folder.is_dir())
    return [Stored(release, database) for release in releases for database in databases]
