"""In-memory copies of Tenants, classes and role bindings, kept current by watches."""
