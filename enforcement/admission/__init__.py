"""The handlers that turn an admission request into a verdict, one for each kind of request."""
