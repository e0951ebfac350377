"""Keeps a namespace's copies and objects, which the worker writes as the copier."""
