"""Encrypts the provider's tokens with the secret key, so that the database alone does not reveal them."""

import base64

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def _cipher() -> Fernet:
    key = salted_hmac("allotment.refresh-token", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(token: str) -> str:
    return _cipher().encrypt(token.encode()).decode()


def decrypt(text: str) -> str:
    """Raises InvalidToken if the secret key has changed."""
    return _cipher().decrypt(text).decode()
