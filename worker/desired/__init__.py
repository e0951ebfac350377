"""The desired objects, as pure functions of a tenant, and the writes that lead to them."""
