"""IsoMH and DiffusionHash, which embed a graph of neighbours."""
