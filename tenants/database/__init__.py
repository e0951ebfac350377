"""Detects a restored database, without asking the cluster."""
