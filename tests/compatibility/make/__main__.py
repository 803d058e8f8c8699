"""Make the fixture of a release, by running a checkout of it."""

import argparse
import socket
import sys
import tempfile
from pathlib import Path

import yaml

from tests.compatibility import installation, offers, survey
from tests.compatibility.make.story import Story
from tests.compatibility.release import DATABASES, FOLDER, Stored
from tests.compatibility.world import STORED_ADDRESS, new_world


def main():
    parser = argparse.ArgumentParser("python -m tests.compatibility.make", description=__doc__)
    parser.add_argument("checkout", type=lambda text: Path(text).resolve())
    parser.add_argument("name", help="such as format-2")
    given = parser.parse_args()
    for database in DATABASES:
        stored = Stored(FOLDER / given.name, database)
        stored.folder.mkdir(parents=True, exist_ok=True)
        live_offers = write_database(stored, given.checkout)
        with installation.restored(stored, checkout=given.checkout) as product:
            write_yaml(stored.folder / "answers.yaml", survey.read(product, stored.kept)[0])
            if database == "sqlite":
                found = survey.offers_of(
                    product, stored.kept, product.inside("find_names.py", None)
                )
                (stored.release / "offers.txt").write_text(offers.as_text(found | live_offers))
        refuse_traces(stored, given.checkout)
        print(f"Made {stored}.")


def write_database(stored, checkout):
    """Returns the offers that only a running installation shows."""
    with (
        new_world() as world,
        installation.empty(stored.database, checkout, **world.settings) as product,
    ):
        story = Story(product, world)
        story.play()
        if empty := [name for name, rows in product.database.tables().items() if not rows]:
            sys.exit(f"Every model needs a row, and these tables have none: {', '.join(empty)}")
        dump = product.database.dump()
    host = socket.gethostname()
    dump = dump.replace(f"@{host}'", "@worker.test'").replace(f"'{host}'", "'worker.test'")
    (stored.folder / "dump.sql").write_text(dump.replace(world.address, STORED_ADDRESS))
    kept = yaml.safe_dump(story.kept).replace(world.address, STORED_ADDRESS)
    write_yaml(stored.folder / "kept.yaml", yaml.safe_load(kept))
    return story.offers


def write_yaml(path, value):
    path.write_text(yaml.safe_dump(value, default_flow_style=None, width=200, allow_unicode=True))


def refuse_traces(stored, checkout):
    traces = (checkout, sys.prefix, f"{tempfile.gettempdir()}/", f"@{socket.gethostname()}")
    for file in stored.folder.iterdir():
        if found := [str(trace) for trace in traces if str(trace) in file.read_text()]:
            sys.exit(f"{file} speaks of this machine: {', '.join(found)}")


main()
