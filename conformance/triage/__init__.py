"""From failing cases to findings: one for each bug, as small as it gets."""
