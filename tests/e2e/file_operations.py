"""The property that a profile leaves what one native run does, for any sequence of operations.

As a script: file_operations.py SECONDS [FIRST_SEED] tries one seed after another.
"""

import os
import random
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from harness import FIXTURES, PROGRAMS, ROOFLINE

NOBODY = 65534
OPERATIONS = 150
# What ROOFLINE_SHIELD is set to. Left to itself, roofline takes an overlay wherever it can.
WAYS = ["overlay", "mirror", "either"]
# Standard input is a file, 3 a log, 4 and 5 are pipes, 6 is open for both, and 7 is the folder.
SCRIPT = """
exec 0<../input 3>>../log 4< <(cat ../source) 5> >(cat >../piped) 6<>../both 7<.
reader=$!
"$@"
status=$?
cat <&0 >../rest
cat <&4 >../rest-of-pipe
echo end >&6
exec 5>&-
wait $reader
exit $status
"""


def grow(folder, chance, depth, with_hard_links):
    """Fills a folder with what a user might have there."""
    for name in "abcd":
        path = folder / name
        kind = chance.choice(["none", "file", "file", "link"] + ["folder"] * 2 * depth)
        if kind == "file":
            path.write_bytes(chance.randbytes(chance.randrange(60)))
            others = [other for other in folder.iterdir() if other != path]
            files = sorted(other for other in others if stat.S_ISREG(other.lstat().st_mode))
            if with_hard_links and files and chance.random() < 0.5:
                path.unlink()
                os.link(chance.choice(files), path)
        elif kind == "link":
            path.symlink_to(chance.choice(["a", "b", "c/a", "d/b"]))
        elif kind == "folder":
            path.mkdir()
            grow(path, chance, depth - 1, with_hard_links)
        if kind in ("file", "folder"):
            os.utime(path, (1, chance.randrange(999999)))


def describe(path, inodes):
    """All that can be seen of a tree, but for times that are of the moment."""
    info = path.lstat()
    seen = {"mode": oct(info.st_mode), "same as": inodes.setdefault(info.st_ino, str(path))}
    if info.st_mtime < 2000000:
        seen["time"] = info.st_mtime
    if stat.S_ISLNK(info.st_mode):
        return {**seen, "target": os.readlink(path)}
    path.chmod(0o700)
    seen["attributes"] = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    if stat.S_ISREG(info.st_mode):
        seen["content"] = path.read_bytes()
    if stat.S_ISDIR(info.st_mode):
        seen.update({child.name: describe(child, inodes) for child in sorted(path.iterdir())})
    return seen


def difference(expected, found, path=""):
    if not (isinstance(expected, dict) and isinstance(found, dict)):
        return f"{path} is {found}, not {expected}"
    key = next(key for key in {**expected, **found} if expected.get(key) != found.get(key))
    return difference(expected.get(key), found.get(key), f"{path}/{key}")


class Trials:
    """A folder that any user can reach, with its own copy of roofline."""

    def __init__(self):
        self.base = Path(tempfile.mkdtemp(prefix="roofline-trials-")).resolve()
        self.base.chmod(0o755)
        shutil.copy(ROOFLINE, self.base)
        shutil.copy(FIXTURES / "machine-1.yaml", self.base / "machine.yaml")
        source = PROGRAMS / "file_operations.c"
        command = ["gcc", "-O1", "-D_GNU_SOURCE", source, "-o", self.base / "operations"]
        subprocess.run(command, check=True)

    def close(self):
        shutil.rmtree(self.base)

    def run(self, command, seed, way, user):
        """Returns the finished process, and the tree that it left."""
        home = self.base / "home"
        for folder in ("data/work", "tmp", "result"):
            (home / folder).mkdir(parents=True)
        chance = random.Random(seed)
        grow(home / "data/work", chance, 2, way != "overlay" and seed % 2)
        for name in ("input", "source", "log", "both"):
            (home / "data" / name).write_bytes(chance.randbytes(500))
        for path in [home, *home.rglob("*")] if user else []:
            os.chown(path, user, user, follow_symlinks=False)
        result = subprocess.run(
            ["bash", "-c", SCRIPT, "bash", *map(str, command)],
            cwd=home / "data/work",
            env={"PATH": "/usr/bin:/bin", "TMPDIR": home / "tmp", "ROOFLINE_SHIELD": way},
            capture_output=True,
            text=True,
            timeout=120,
            **({"user": user, "group": user, "extra_groups": []} if user else {}),
        )
        saved = home / "result/out.yaml"
        result.profile = yaml.load(saved.read_text(), yaml.CSafeLoader) if saved.exists() else None
        tree = {"data": describe(home / "data", {}), "tmp": sorted(os.listdir(home / "tmp"))}
        shutil.rmtree(home)
        return result, tree

    def profile(self, program, seed, way, user):
        options = ["--backend", "instrument", "--no-cache-model", "--machine", "machine.yaml"]
        options[-1] = self.base / options[-1]
        output = ["-o", self.base / "home/result/out.yaml"]
        command = [self.base / "roofline", "profile", *options, *output, "--", *program]
        return self.run(command, seed, way, user)

    def has_overlay(self, user):
        return self.profile(["true"], 0, "overlay", user)[0].returncode == 0

    def check(self, seed, way, user=None):
        plain = ["plain"] if way == "overlay" or seed % 3 == 0 else []
        program = [self.base / "operations", seed, OPERATIONS, *plain]
        native, expected = self.run(program, seed, way, user)
        profiled, tree = self.profile(program, seed, way, user)
        case = f"seed {seed}, {way}, user {user}"
        assert native.returncode == 0 and profiled.returncode == 0, f"{case}: {profiled.stderr}"
        assert profiled.stdout == native.stdout, f"{case}: other output"
        assert tree == expected, f"{case}: {difference(expected, tree)}"
        flops = profiled.profile["total"]["flops"]
        assert flops == int(native.stdout.split()[-1]), f"{case}: the second run saw other things"


def main(seconds, seed=1000):
    trials = Trials()
    users = [None, NOBODY] if os.geteuid() == 0 else [None]
    cases = [(way, user) for way in WAYS for user in users]
    cases = [(way, user) for way, user in cases if way != "overlay" or trials.has_overlay(user)]
    first, end = seed, time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            for way, user in cases:
                trials.check(seed, way, user)
            seed += 1
    finally:
        trials.close()
    print(f"file operations: {seed - first} sequences, each in {len(cases)} ways")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
