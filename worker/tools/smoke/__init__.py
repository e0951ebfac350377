"""The smoke test: plays the README's story in a tenant of its own, and then removes that tenant."""
