"""The ledger, the rules and the decision. Pure: no I/O, clock or asyncio."""
