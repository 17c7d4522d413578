"""Self-contained HTML pages. Needs the `report` extra."""
