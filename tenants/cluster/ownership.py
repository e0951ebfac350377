"""Gives up our ownership of fields, since server-side apply prunes no field that another manager owns."""

from tenants.labels import MANAGER, Object


def without_our_claim(obj: Object) -> Object:
    """The metadata to write so that a manifest can take the spec over. Empty if we own none of it.

    Our entry for the status stays: with no entry at all, the first apply invents an owner for every field.
    """
    entries = obj["metadata"].get("managedFields") or []
    kept = [each for each in entries if each.get("manager") != MANAGER or each.get("subresource")]
    return {"managedFields": kept} if kept and kept != entries else {}
