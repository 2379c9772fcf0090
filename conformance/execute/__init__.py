"""Running cases on backends and judging the answers. Each case gives one row. Nothing here knows of profiles."""
