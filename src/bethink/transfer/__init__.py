"""Imports and exports memory, in bethink's own format and in other programs'."""
