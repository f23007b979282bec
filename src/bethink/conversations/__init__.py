"""The API that adapters and the proxy are built on: fitting a prompt, and recording what was said."""
