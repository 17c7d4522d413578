"""The gateway service: sensor link, sources, alarms, history, outputs and status page."""
