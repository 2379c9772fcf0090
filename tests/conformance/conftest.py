from support.inline import inline  # noqa: F401
