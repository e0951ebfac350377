"""Migrates a live cluster from Capsule: takes a snapshot, plans from the snapshot alone, then takes over.

The migration runs as a cluster admin and keeps no state of its own, so running it again resumes it.
"""
