"""Snakemake's process, and what the terminal shows of it."""

import subprocess
import sys


def run_snakemake(arguments: list[str]) -> int:
    command = [sys.executable, "-m", "snakemake", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stderr
        try:
            for line in process.stderr:
                sys.stderr.write(line)
        except KeyboardInterrupt:
            process.communicate()  # it has the signal too, and stops its jobs
            raise
    return process.returncode
