"""The command line."""

from hiforest.cli.main import main

__all__ = ["main"]
