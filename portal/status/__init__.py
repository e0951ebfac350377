"""The state of tenants and of Allotment itself, as pages and the REST API show it."""
