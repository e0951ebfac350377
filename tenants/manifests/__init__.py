"""Reads YAML and JSON files, and validates the Tenant manifests in them."""
