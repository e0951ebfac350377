"""What the secure defaults would refuse or cut in a cluster that does not have them yet."""
