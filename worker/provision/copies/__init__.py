"""Keeps a namespace's copies and objects. Everything here is written as the copier, and not as the worker."""
