"""What NetworkPolicies allow, as Kubernetes specifies it. The sandbox has no plugin to enforce them."""

OUTSIDE = None


def selects(selector, labels):
    def holds(each):
        found = labels.get(each["key"]) in each["values"] if "values" in each else each["key"] in labels
        return found == (each["operator"] in ("In", "Exists"))

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(map(holds, selector.get("matchExpressions", ())))


def _is_from(peer, source):
    if source is OUTSIDE:
        return "ipBlock" in peer
    return "namespaceSelector" in peer and selects(peer["namespaceSelector"], source)


def reaches(specs, source, pod_labels, port=80):
    """`source` is another namespace's labels, or OUTSIDE."""
    isolating = [
        each
        for each in specs
        if "Ingress" in each["policyTypes"] and selects(each["podSelector"], pod_labels)
    ]
    return not isolating or any(
        ("from" not in rule or any(_is_from(peer, source) for peer in rule["from"]))
        and ("ports" not in rule or any(each["port"] == port for each in rule["ports"]))
        for policy in isolating
        for rule in policy.get("ingress", ())
    )
