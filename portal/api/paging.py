from collections.abc import Callable, Iterable
from typing import Any

from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.queries.lookups import Record
from tenants.spec.errors import InvalidError, invalid

_LARGEST_PAGE = 1000


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "pageSize"
    invalid_page_message = "there is no page {page_number}"


def paged_with(request: Request, rows: Any, represent: Callable[[list[Any]], Iterable[Any]]) -> Response:
    """`represent` gets a whole page, so that it can fetch what the rows need at once."""
    pages, size = Pages(), request.query_params.get("pageSize", "1")
    if not (size.isdecimal() and 0 < int(size) <= _LARGEST_PAGE):
        raise InvalidError([invalid("pageSize", size, f"must be a number from 1 to {_LARGEST_PAGE}")])
    return pages.get_paginated_response(list(represent(pages.paginate_queryset(rows, request) or [])))


def paged(request: Request, rows: Any, shape: type[Record]) -> Response:
    return paged_with(request, rows, lambda page: (shape.model_validate(row).as_json() for row in page))
