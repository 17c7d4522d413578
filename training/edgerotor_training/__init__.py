"""Data sets, the rotor simulator, networks, fitting, search and evaluation."""
