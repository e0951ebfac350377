"""The base package: a tenant's spec, models and actions, and the clients for the cluster and Redis."""
