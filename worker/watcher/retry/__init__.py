"""Finds the workloads whose pods were refused, and has them retried once there is room.

Nothing here depends on a record of the refusal, since none is made while the webhook is down.
"""
