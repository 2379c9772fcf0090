"""Building the example driver, and others."""

import shutil
import subprocess

import pytest

from opsieve.conformance.backends.pipe import HEADER

from .paths import CHECKOUT

EXAMPLE = CHECKOUT / "examples" / "driver"
RUNTIME = [EXAMPLE / "model.c", EXAMPLE / "kernels.c"]
PERSISTENT = [EXAMPLE / "persistent" / "main.c", *RUNTIME]
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Werror"]
FILES = "{model} {input_prefix} {output_prefix}"


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def compiled(target, *arguments, compiler="cc"):
    subprocess.run([compiler, "-std=c99", *WARNINGS, f"-I{HEADER.parent}", *arguments, "-o", target], check=True)
    return target
