"""One user's search index: postings, vectors, the cache, snapshots and paging."""
