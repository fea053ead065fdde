"""Opening each kind of cache. They are kept apart so that a job imports only what it reads."""
