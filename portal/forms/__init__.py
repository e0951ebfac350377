"""Forms only gather input. Pydantic and the actions validate it, and the forms show their errors."""
