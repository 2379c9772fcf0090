"""One file for each operator, or group of like ones. Each exports `SPECS`."""
