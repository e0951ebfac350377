from django.urls import URLResolver, get_resolver, reverse


def all_routes(resolver=None, prefix="", parameters=()):
    """Each route's name, and its parameters."""
    found = {}
    for entry in (resolver or get_resolver()).url_patterns:
        inner = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            found |= all_routes(entry, prefix + (f"{entry.namespace}:" if entry.namespace else ""), inner)
        else:
            found[prefix + (entry.name or f"unnamed {entry.pattern}")] = inner
    return found


def url_for(route, parameters, values):
    """A `name` is a plan's, a team's or a profile's on their own routes, and otherwise a tenant's."""
    noun = route.removeprefix("api:").partition("-")[0]
    named = values | {"name": values[noun if noun in ("plan", "team", "profile") else "tenant"]}
    return reverse(route, kwargs={each: named[each] for each in parameters})
