"""The labels and annotations that a tenant's namespaces must have, and must not."""
