"""A bridge between one station and a fleet that shares a NATS JetStream broker."""
