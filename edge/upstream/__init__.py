"""Other ways in: dial-out, MCP, NATS and AISLE. Each passes the same methods and roles."""
