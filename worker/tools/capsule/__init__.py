"""Moves a live cluster from Capsule: survey it, plan from the survey alone, then take over.

It runs as a cluster admin, and keeps no state of its own, so running it again resumes it.
"""
