"""The HTTP routes. Every module here has a `routes` table, which the server finds."""
