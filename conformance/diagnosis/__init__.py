"""Experiments on failures: confirming, shrinking and mapping them. Nothing here knows of files or jobs."""
