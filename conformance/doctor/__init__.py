"""`doctor`: telling a driver's mistakes from a kernel's bugs, on models too plain for a kernel to get wrong."""
