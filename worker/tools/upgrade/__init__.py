"""The upgrade check: what the secure defaults would refuse or cut off in a cluster that lacks them."""
