"""The same work on a dask.distributed cluster, over a folder of shards that every worker can read."""
