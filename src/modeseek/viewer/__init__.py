"""A local page for tuning by eye. It calls the public API, and holds no algorithm."""
