"""JSON-RPC over WebSocket, and the HTTP routes beside it."""
