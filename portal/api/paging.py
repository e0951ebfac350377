from collections.abc import Callable, Iterable
from typing import Any

from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.queries.lookups import Record
from tenants.spec.errors import InvalidError, invalid

Expand = Callable[[list[Any]], Iterable[Any]]

_MAX_PAGE_SIZE = 1000


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "pageSize"
    invalid_page_message = "there is no page {page_number}"


def paged_with(request: Request, rows: Any, represent: Expand) -> Response:
    """`represent` gets a whole page, so that it can fetch what the rows need at once."""
    pages, size = Pages(), request.query_params.get("pageSize", "1")
    if not (size.isdecimal() and 0 < int(size) <= _MAX_PAGE_SIZE):
        raise InvalidError([invalid("pageSize", size, f"must be a number from 1 to {_MAX_PAGE_SIZE}")])
    return pages.get_paginated_response(list(represent(pages.paginate_queryset(rows, request) or [])))


def paged(request: Request, rows: Any, shape: type[Record], expand: Expand = list) -> Response:
    """`expand` adds to a page's rows whatever `shape` needs besides."""
    return paged_with(request, rows, lambda page: (shape.model_validate(r).as_json() for r in expand(page)))
