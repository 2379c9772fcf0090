"""What is kept on disk: case folders, corpora and profiles."""
