"""What a tenant's spec allows. Nothing here reads the cluster or Redis."""
