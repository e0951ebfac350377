"""Keeps the database and the cluster in step: publishes Tenant objects, and mirrors them back."""
