"""Looks after a store: statistics, the doctor, reindexing, backup and migration."""
