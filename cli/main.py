"""The command group, and how a run ends."""

import os
import sys
import traceback
from collections.abc import Sequence

import click

from ..conformance.errors import UsageError
from . import corpus_commands, models, reference, run_commands
from .streams import guarded


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="opsieve")
def opsieve() -> None:
    """Find the bugs in a TFLite or Circle runtime's slicing, padding and other operators.

    Start with `opsieve check`. Exit status: 0 nothing new or worse, 1 new findings, 2 could not run.
    """


for command in (*run_commands.COMMANDS, *corpus_commands.COMMANDS, *models.COMMANDS, *reference.COMMANDS):
    opsieve.add_command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    for library in ("OPENBLAS", "OMP"):  # the matrices here are small, and idle threads burn CPU time
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    with guarded("stderr"):
        with guarded("stdout") as stdout:
            status = _invoke(arguments)
        if stdout.error is None or isinstance(stdout.error, BrokenPipeError):  # a reader such as `head` has enough
            return status
        print(f"opsieve: cannot write to standard output: {stdout.error.strerror}", file=sys.stderr)
        return 2


def _invoke(arguments: Sequence[str] | None) -> int:
    try:
        return int(opsieve.main(arguments, prog_name="opsieve", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except UsageError as error:
        from ..reports.text import visible

        print(f"opsieve: {visible(str(error))}", file=sys.stderr)
    except click.Abort:
        print("opsieve: interrupted", file=sys.stderr)
    except Exception:  # Python's own status would be 1, which means "new findings"
        traceback.print_exc()
        print("opsieve: this is a bug in opsieve; please report it", file=sys.stderr)
    return 2
