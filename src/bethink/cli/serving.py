"""serve, mcp and keys."""

from typer import Typer

app = Typer()
