"""Counts an object's usage as Kubernetes' own quota does, and compiles a spec's limits."""
