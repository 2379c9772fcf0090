import pytest

from opsieve.cli import main


@pytest.fixture
def cli(capsys):
    """Runs a command, checks its status, and gives what it printed, with runs of white space as one space."""

    def call(*arguments, status=0):
        assert main(arguments) == status, capsys.readouterr()
        printed = capsys.readouterr()
        return " ".join((printed.err if status else printed.out).split())

    return call
