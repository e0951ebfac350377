"""The isolation check: tries, as a tenant's owner, what the Kubernetes multi-tenancy benchmarks forbid.

Every write is a dry run or an access review.
"""
