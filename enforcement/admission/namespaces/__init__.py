"""Admission of namespaces: which tenant a new one belongs to, and who may change one."""
