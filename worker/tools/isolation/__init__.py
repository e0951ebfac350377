"""Tries, as a tenant's owner, what the Kubernetes multi-tenancy benchmarks say an owner must not do."""
