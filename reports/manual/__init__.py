"""The specification as a manual: the pages under docs/, and what `opsieve explain` prints."""
