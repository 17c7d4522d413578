"""Signal processing: windows, VMD, PPCA, shaft speed and orders."""
