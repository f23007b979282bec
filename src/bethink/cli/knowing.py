"""remember, facts, history, review, audit and the other views of what was learned."""

from typer import Typer

app = Typer()
