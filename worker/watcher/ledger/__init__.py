"""Keeps the quota ledger in Redis equal to what is stored in the cluster.

Admission only reserves. This package confirms a reservation when its object appears, releases the usage when
the object goes, and expires the reservations of writes that failed. Start reading at session.py.
"""
