"""Run a backend in other processes, so that its crashes, hangs and prints harm nothing.

caller    `sandbox`   sends batches of requests, and watches time and memory
keeper    `keeper`    outlives the others, and removes every process and temporary file
nursery   `nursery`   imports the backend once, and forks a worker whenever one is needed
worker    `worker`    answers requests until it dies or is killed
"""

from .messages import Answer, BackendInfo, Request, Status
from .sandbox import Sandbox

__all__ = ["Answer", "BackendInfo", "Request", "Sandbox", "Status"]
