"""Translates Capsule's Tenants into Allotment's. It works on plain dicts, and needs no cluster."""
