"""Where the files are that tests read."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
DOCS = CHECKOUT / "docs"
OUTSIDE_DATA = CHECKOUT.parent / "shared" / "data"  # not ours to distribute, so it may be missing
