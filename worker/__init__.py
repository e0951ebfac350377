"""Everything that changes the cluster: the Celery worker, and the watcher that queues its tasks."""
