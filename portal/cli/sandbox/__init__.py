"""A real control plane, Redis, an identity provider and Allotment, all on loopback."""
