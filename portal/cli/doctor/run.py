from collections.abc import Iterator

from portal.cli.doctor import installation, services
from portal.cli.doctor.finding import Check, ProblemError
from tenants.cluster.errors import ClusterError, RefusedError
from tenants.config import ConfigError

_SERVICES = (
    services.settings,
    services.database,
    services.queue,
    services.ledger,
    services.login,
    services.mail,
    services.processes,
)
_IN_THE_CLUSTER = (
    installation.objects,
    installation.selectors,
    installation.certificate,
    installation.path_secret,
    installation.admission,
    installation.tenants,
)

Result = tuple[str, str | ProblemError]


def _run(check: Check) -> Result:
    name = check.__name__.replace("_", " ")
    try:
        return name, check()
    except ProblemError as problem:
        return name, problem
    except ConfigError as error:
        return name, ProblemError(error, "Run this in a worker's pod, or set ALLOTMENT_KUBECONFIG")
    except RefusedError as error:
        remedy = f"Run this as the worker or an admin. If you did: {installation.REINSTALL}"
        return name, ProblemError(error, remedy)
    except ClusterError as error:
        return name, ProblemError(error, "Check that the API server is up, and accepts these credentials")


def examine() -> Iterator[Result]:
    yield from map(_run, _SERVICES)
    yield (reached := _run(installation.api_server))
    if not isinstance(reached[1], ProblemError):
        yield from map(_run, _IN_THE_CLUSTER)
