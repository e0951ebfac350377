class SandboxError(Exception):
    """The sandbox cannot start. The message says why."""
