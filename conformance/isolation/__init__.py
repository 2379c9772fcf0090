"""Run a backend in other processes, so that its crashes, hangs and prints harm nothing.

Each process is the parent of the next:

`sandbox`      in the caller: sends batches of requests, and enforces the time and memory limits
`reaper`       outlives the two below, and then removes every process and temporary file
`forkserver`   imports the backend once, and forks a worker whenever one is needed
`worker`       answers requests until it dies or is killed
"""

from .messages import Answer, AnswerStatus, BackendInfo, Request
from .sandbox import Sandbox

__all__ = ["Answer", "AnswerStatus", "BackendInfo", "Request", "Sandbox"]
