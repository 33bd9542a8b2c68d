"""What a vessel's contents will be like, with a bound on how wrong that may be."""
