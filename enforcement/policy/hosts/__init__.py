"""Hostnames, and who has which host and path."""
