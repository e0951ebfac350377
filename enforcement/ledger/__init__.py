"""The ledger in Redis: what each tenant uses and has reserved, and who uses each hostname."""
