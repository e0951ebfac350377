"""Declared specs, which may name a plan and teams. The cluster gets these expanded, as effective specs."""
