"""The product with its two probe lanes merged, to show what keeping them apart buys.

It stands in for `config` after `celery -A`, and for `manage.py` when run as a module.
"""

from monitoring import lanes

lanes.queue_for = lambda check: lanes.MINUTELY.queue

from config.celery import app  # noqa: E402
from config.cli import main  # noqa: E402

__all__ = ["app"]

if __name__ == "__main__":
    main()
