"""The portal's REST API, as the command line calls it."""

from typing import Any

import requests

from tenants.spec.errors import FieldError, InvalidError

_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 120


class RefusedError(InvalidError):
    def __init__(self, status: int, answer: dict[str, Any]) -> None:
        super().__init__(FieldError(each["field"], each["message"]) for each in answer["errors"])
        self.status = status
        self.manifest: str = answer.get("manifest", "")
        """The manifest to commit, if the edit was refused because a manifest manages the tenant."""


def _failure(message: str) -> InvalidError:
    return InvalidError([FieldError("", message)])


class Portal:
    """A REST client. Every failure raises InvalidError, with a message fit for the terminal."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url.rstrip("/"), token.strip()
        if not self._url.startswith(("https://", "http://")):
            raise _failure("give the portal's https:// address with --url or ALLOTMENT_URL")
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise _failure("give an API token with --token or ALLOTMENT_TOKEN")
        self._session = requests.Session()
        self._session.auth = self._authorize  # an entry in ~/.netrc would override a plain header

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def call(self, method: str, path: str, body: bytes | None = None, **query: str | int) -> dict[str, Any]:
        try:
            response = self._session.request(
                method,
                f"{self._url}/api/v1/{path}",
                params=query,
                data=body,
                headers={"Accept": "application/json", "Content-Type": "application/json"},
                timeout=(_CONNECT_SECONDS, _ANSWER_SECONDS),
                allow_redirects=False,  # a redirected POST becomes a GET
            )
        except requests.RequestException as error:
            raise _failure(f"no answer from {self._url}: {_root_cause(error)}") from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        match answer:
            case {"errors": [{"field": _, "message": _}, *_]}:
                raise RefusedError(response.status_code, answer)
            case {"results": list()} | {"kind": str()} | {"name": str()} if response.ok:
                return dict(answer)
        moved = f", pointing to {response.headers['Location']}" if response.is_redirect else ""
        raise _failure(f"{self._url} answered {response.status_code}{moved}, and not as Allotment's API does")


def _root_cause(error: BaseException) -> BaseException:
    earlier = error.__cause__ or error.__context__
    return _root_cause(earlier) if earlier else error
