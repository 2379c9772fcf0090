"""The gate benchmark: accept one planted fault, then add another, swap it or worsen it, and see what the gate says."""
