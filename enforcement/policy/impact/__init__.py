"""What a spec would mean for the objects that a tenant has now."""
