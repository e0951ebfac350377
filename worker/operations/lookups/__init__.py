"""Answers the portal's read-only questions about the cluster."""
