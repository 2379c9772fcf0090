"""The mutation benchmark: faulty variants of the runtime, and how well the search finds their faults."""
