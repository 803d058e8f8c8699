import monitoring  # noqa: F401 (Importing it makes the old names work.)

__version__ = "0.2.0"
