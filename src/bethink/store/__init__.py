"""The database: its schema and each query, once. What differs by database is in `dialects`."""
