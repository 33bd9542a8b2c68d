#!/bin/sh
cd "$(dirname "$0")" || exit 1
STATIOND_MCP_URL="${STATIOND_MCP_URL:-http://lab:8000/mcp}" exec python -B -m reference
