"""The server: an OpenAI-compatible proxy, REST and MCP. It needs the "serve" extra."""

from bethink.errors import needing

with needing("The server", "serve"):
    from bethink.serve import main
    from bethink.serve.app import create_app
    from bethink.serve.config import Config

__all__ = ["Config", "create_app", "main"]
