"""Run a command against a private one-node SLURM, whose two GPUs can be booked but not used.

Needs root. Usage: unshare --net python one_node_slurm.py JOBS_FILE COMMAND...
What each job asked for, and the memory that it used, are written to JOBS_FILE, a line per job.
"""

import os
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil


def configure(folder):
    host = socket.gethostname().partition(".")[0]
    for number in range(2):
        os.mknod(folder / f"card{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/card[0-1] Flags=nvidia_gpu_env\n")
    settings = {
        "ClusterName": "smapflow",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder,
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "MinJobAge": 3600,
        "GresTypes": "gpu",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=12000 Gres=gpu:2",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [
        f"PartitionName={name} Nodes=ALL Default={'YES' if name == 'other' else 'NO'}"
        for name in ("other", "plain", "cards")
    ]
    (folder / "slurm.conf").write_text("\n".join(lines) + "\n")

    # Snakemake clears SLURM_CONF before it calls srun, so srun has to bring it along.
    wrapper = folder / "srun"
    wrapper.write_text(
        f"#!/bin/sh\nexport SLURM_CONF={shlex.quote(str(folder))}/slurm.conf\nexec"
        f' {shutil.which("srun")} "$@"\n'
    )
    wrapper.chmod(0o755)
    # This cluster keeps no accounts, so nobody may ask `sacct` for one.
    (folder / "sacct").write_text('#!/bin/sh\n[ "$1" != -nu ] || touch sacct-was-asked\nexit 1\n')
    (folder / "sacct").chmod(0o755)
    os.environ |= {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "PATH": f"{folder}:{os.environ['PATH']}",
    }


def wait_for(condition):
    for _ in range(150):
        if condition():
            return
        time.sleep(0.2)
    sys.exit("SLURM did not start.")


def output_of(command):
    return subprocess.run(command.split(), capture_output=True, text=True).stdout


def megabytes_by_job():
    """The resident memory of all the processes of each job on this cluster."""
    sums = Counter()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name().startswith(("python", "srun", "snakemake")):
                job = process.environ().get("SLURM_JOB_ID")
                sums[job] += process.memory_info().rss // 2**20
    return sums


def main(jobs_file, *command):
    # SLURM's address look-ups ignore a host that has nothing but 127.0.0.1.
    for step in "link set lo up", "address add 127.0.0.2/8 dev lo":
        subprocess.run(["ip", *step.split()], check=True)
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        folder = Path(name)
        configure(folder)

        def start(*daemon):
            process = daemons.enter_context(
                subprocess.Popen(daemon, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            daemons.callback(process.terminate)

        (folder / "key").write_bytes(os.urandom(128))
        files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
        start(
            "munged",
            "--foreground",
            "--force",
            *(f"--{flag}={folder / file}" for flag, file in files.items()),
        )
        wait_for((folder / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in output_of("sinfo --noheader"))
        run, peaks = subprocess.Popen(["timeout", "-k", "10", "1200", *command]), Counter()
        while run.poll() is None:
            peaks |= megabytes_by_job()
            time.sleep(0.1)
        jobs = output_of("scontrol --oneliner show jobs").splitlines()
        Path(jobs_file).write_text(
            "".join(f"{job} PeakMB={peaks[job.split()[0].partition('=')[2]]}\n" for job in jobs)
        )
    sys.exit(run.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
