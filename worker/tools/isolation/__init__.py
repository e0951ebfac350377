"""The isolation check: tries, as a tenant's owner, what the Kubernetes multi-tenancy benchmarks forbid."""
