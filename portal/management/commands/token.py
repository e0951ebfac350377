from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from tenants.actions.tokens import issue_environment_token, issue_service_token
from tenants.models import AuditEntry, Tenant
from tenants.permissions import SystemActor
from tenants.spec.errors import InvalidError
from tenants.spec.scalars import check_dns_label

_MAX_DAYS = 3650


def _find(scope: str) -> tuple[Tenant, str]:
    name, _, environment = scope.partition("/")
    if not (name and environment):
        raise CommandError("--environment must be TENANT/ENVIRONMENT, such as oil/preview")
    if (tenant := Tenant.objects.filter(name=name).first()) is None:
        raise CommandError(f"there is no tenant {name}")
    return tenant, environment


class Command(BaseCommand):
    help = "Prints a new API token for automation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who holds it, for the audit log")
        parser.add_argument("--days", type=int, default=90, help="how long it lasts (default: %(default)s)")
        rights = parser.add_mutually_exclusive_group()
        rights.add_argument("--role", choices=["admin", "auditor"], help="(default: admin)")
        rights.add_argument(
            "--environment", metavar="TENANT/ENVIRONMENT", help="give only the rights of its creators"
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
            if options["environment"] is None:
                self.stdout.write(issue_service_token(actor, name, lifetime, options["role"] or "admin"))
            else:
                tenant, environment = _find(options["environment"])
                self.stdout.write(issue_environment_token(actor, tenant, environment, name, lifetime).secret)
        except InvalidError as error:
            raise CommandError(str(error)) from None
