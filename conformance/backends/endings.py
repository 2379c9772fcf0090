"""How a process ended, in the words with which its answer's message begins. Reports keep only those words."""

import signal

_KILLED, _OUT_OF_MEMORY = "killed by ", "used more than "


def describe_exit(code: int) -> str:
    """Of a process's return code."""
    if code >= 0:
        return f"exited with status {code}"
    try:
        return _KILLED + signal.Signals(-code).name
    except ValueError:
        return f"{_KILLED}signal {-code}"


def describe_memory_limit(limit_bytes: int) -> str:
    return f"{_OUT_OF_MEMORY}{limit_bytes / 2**20:,.0f} MiB of memory"


def was_killed(message: str) -> bool:
    return message.startswith(_KILLED)


def was_aborted(message: str) -> bool:
    return message.startswith(describe_exit(-signal.SIGABRT))


def ran_out_of_memory(message: str) -> bool:
    return message.startswith(_OUT_OF_MEMORY)
