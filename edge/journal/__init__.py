"""The hash-chained journal, and what is stored beside it."""
