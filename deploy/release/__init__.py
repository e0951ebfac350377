"""`./dev release`: builds the image, the wheel and the chart package."""


class ReleaseError(Exception):
    pass
