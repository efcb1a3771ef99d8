"""Trees as arrays: growing, routing and distances. Nothing here knows about tables or scores."""
