"""What the watcher, the worker and the portal share about costs. Nothing here uses the database."""
