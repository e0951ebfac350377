"""Allotment's own cluster objects: the one source for the chart, `allotment install` and the sandbox."""
