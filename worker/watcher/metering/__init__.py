"""Measures what each namespace holds over time, from the events of the ledger's reflectors."""
