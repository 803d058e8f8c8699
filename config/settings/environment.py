"""Where values come from: the environment, then `.env` in the data folder."""

from pathlib import Path

import environ
import platformdirs

env = environ.Env()

DATA_DIR = Path(env.str("PORTCHECKS_DATA_DIR", "") or platformdirs.user_data_dir("portchecks"))
DATA_DIR = DATA_DIR.expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
env.read_env(DATA_DIR / ".env")
