"""ZeroMQ: endpoints, keys, connections, and what to do about overload."""
