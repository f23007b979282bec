"""What the readers of all import formats share: files, JSON and CSV records, fields, times, ids and limits."""
