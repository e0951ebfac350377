"""The watcher process: it turns cluster events into Celery tasks, maintains the ledger, and runs timers.

One replica leads, and it writes nothing to the cluster but its Lease. Start reading at main.py.
"""
