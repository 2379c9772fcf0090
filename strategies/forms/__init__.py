"""The other ways of wiring and writing a case: how they are drawn, and how they are applied."""
