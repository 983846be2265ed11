"""Who does the work and what is kept of it: threads, a cluster, progress and the cache."""
