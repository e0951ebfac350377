"""Puts namespaces to sleep and wakes them. No workload is edited."""
