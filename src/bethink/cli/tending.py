"""backup, restore, reindex, stats and doctor."""

from typer import Typer

app = Typer()
