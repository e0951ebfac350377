from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from tenants.actions.tokens import issue_service_token
from tenants.models import AuditEntry
from tenants.permissions import SystemActor
from tenants.spec.errors import InvalidError
from tenants.spec.scalars import check_dns_label

_MAX_DAYS = 3650


class Command(BaseCommand):
    help = "Prints a new API token for automation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who holds it, for the audit log")
        parser.add_argument("--days", type=int, default=90, help="how long it lasts (default: %(default)s)")
        parser.add_argument(
            "--role", choices=["admin", "auditor"], default="admin", help="(default: %(default)s)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            name = check_dns_label(options["name"])
        except ValueError as error:
            raise CommandError(f"the name {error}") from None
        if not 0 < options["days"] <= _MAX_DAYS:
            raise CommandError(f"--days must be from 1 to {_MAX_DAYS}")
        actor, lifetime = SystemActor(AuditEntry.Source.COMMAND), timedelta(days=options["days"])
        try:
            self.stdout.write(issue_service_token(actor, name, lifetime, options["role"]))
        except InvalidError as error:
            raise CommandError(str(error)) from None
