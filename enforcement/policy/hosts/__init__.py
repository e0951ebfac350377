"""Ownership of hostnames, and collisions between hosts and paths."""
