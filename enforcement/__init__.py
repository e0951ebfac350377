"""Admission control for tenants: the rules, the webhook, the quota ledger and the gateway."""
