"""What every long-lived process needs: Redis, the task queue, logs, probes and an HTTP server."""
