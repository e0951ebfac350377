"""An optional proxy for the API server. It adds what RBAC cannot, such as listing one's own namespaces."""
