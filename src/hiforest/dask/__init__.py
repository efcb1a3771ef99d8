"""Tables that are spread over a Dask cluster. Each partition takes the local path, on one thread."""

from hiforest.extras import needing

with needing("dask", "Working through Dask"):
    import dask  # noqa: F401
