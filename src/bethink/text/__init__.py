"""Pure functions over text: terms, token counts, passages, dates and quoting."""
