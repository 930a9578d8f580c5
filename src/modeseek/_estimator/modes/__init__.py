"""Mode seeking on the graph of nearest neighbours, which needs no bandwidth."""
