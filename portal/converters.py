from django.urls.converters import StringConverter


class SubjectConverter(StringConverter):
    """A user's or group's name. It may contain slashes, but no NUL, which PostgreSQL refuses."""

    regex = r"[^\x00-\x1f]+"
