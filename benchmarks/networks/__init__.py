"""Runtime faults planted under whole networks: does `opsieve audit` catch each, and reduce it to a small piece?"""
