"""The JSON-RPC methods, by subject. `edge.api.registry` finds every module here."""
