"""One module for each format that can be imported.

To add a JSON format, write a module like `claude.py` and list its reader in `registry.py`.
"""
