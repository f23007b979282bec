"""forget, erase, reset, undo, expire, sweep and archive."""

from typer import Typer

app = Typer()
