"""Many files: walking, isolated workers, Dask and the journal, behind `Batch`."""
