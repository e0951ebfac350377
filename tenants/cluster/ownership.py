"""Gives up our ownership of fields, since server-side apply prunes no field that another manager owns."""

from tenants.labels import MANAGER, Object

# Writing this metadata clears the list. The API server then keeps none, until someone uses server-side apply.
NO_MANAGED_FIELDS: Object = {"managedFields": [{}]}


def may_clear_managed_fields(obj: Object) -> bool:
    """Only once for each write of ours, and never if a tool relies on them, so this starts no fight."""
    entries = obj["metadata"].get("managedFields") or ()
    is_applied = any(each.get("operation") == "Apply" for each in entries)
    return not is_applied and any(each.get("manager") == MANAGER for each in entries)


def without_our_claim(obj: Object) -> Object:
    """The metadata to write so that a manifest can take the spec over. Empty if we own none of it.

    Our entry for the status stays: with no entry at all, the first apply invents an owner for every field.
    """
    entries = obj["metadata"].get("managedFields") or []
    kept = [each for each in entries if each.get("manager") != MANAGER or each.get("subresource")]
    return {"managedFields": kept} if kept and kept != entries else {}
