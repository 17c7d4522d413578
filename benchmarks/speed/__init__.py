"""Times every feature beside its fastest peer, and writes docs/performance.md: `make bench`."""
