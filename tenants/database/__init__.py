"""Whether the database is still the one that was in use, found out without the cluster."""
