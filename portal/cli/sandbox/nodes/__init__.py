"""Simulated nodes. They write to the API server what kubelets and a provisioner would, and run nothing."""
