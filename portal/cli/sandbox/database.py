"""Prepares the sandbox's database in one process, since loading Django takes longer than the work."""

from django.core.management import call_command


def prepare(*, with_token: bool) -> None:
    """Prints nothing but the token."""
    call_command("migrate", verbosity=0)
    if with_token:
        call_command("token", "sandbox", days=3650)
