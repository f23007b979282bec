"""import and export."""

from typer import Typer

app = Typer()
