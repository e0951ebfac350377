"""Runs the operations that people submit through the portal."""
