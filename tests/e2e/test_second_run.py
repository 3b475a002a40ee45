"""The second run starts from what the first did, sees the same input, and changes nothing."""

import ctypes
import gzip
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from file_operations import NOBODY, WAYS, Trials
from harness import IS_TRANSLATED,  ROOFLINE, kernel

FLOPS_A_REPEAT = 2048
QUICK = ["--no-cache-model"]
PROFILE = f"{ROOFLINE} profile --backend instrument --no-cache-model -o out.yaml"


@pytest.fixture(scope="module")
def trials():
    made = Trials()
    yield made
    made.close()


@pytest.fixture(params=["either", "mirror"])
def shielded(space, request):
    space.env["ROOFLINE_SHIELD"] = request.param
    return space


def python(space, script, *arguments, options=(), **settings):
    command = [sys.executable, "-S", "-E", "-c", script, *arguments]
    return space.profile(*command, options=[*QUICK, *options], **settings)


def shell(space, script, options=(), **settings):
    return space.profile("sh", "-c", script, options=[*QUICK, *options], **settings)


def repeats(profile):
    return kernel(profile, "triad")["flops"] / FLOPS_A_REPEAT


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert condition()


@pytest.mark.parametrize("user", [None, NOBODY], ids=["self", "nobody"])
@pytest.mark.parametrize("way", WAYS)
def test_random_operations_leave_what_one_run_does(trials, way, user):
    if user and os.geteuid():
        pytest.skip("only root can become another user")
    if way == "overlay" and not trials.has_overlay(user):
        pytest.skip("this user can have no overlay here")
    for seed in range(1, 7):
        trials.check(seed, way, user)


def test_pipes_given_as_arguments_are_read_twice_and_written_once(shielded):
    shielded.compile("triad.c")
    script = 'read n <"$1"; ./triad $n; echo row >"$2"'
    pipes = "<(echo 40) >(gzip >rows.gz)"
    shielded.run("bash", "-c", f"{PROFILE} sh -c '{script}' sh {pipes}; wait $!")
    assert repeats(shielded.load("out.yaml")) == 40
    assert gzip.decompress((shielded.path / "rows.gz").read_bytes()) == b"row\n"


@pytest.mark.parametrize("options", [[], ["--repeat", "2"]], ids=["once", "repeated"])
def test_named_pipes_are_read_twice_and_written_once(shielded, options):
    shielded.compile("triad.c")
    os.mkfifo(shielded.path / "in")
    writer = subprocess.Popen("seq 30 100000 >in", shell=True, cwd=shielded.path)
    profile = shell(shielded, "./triad $(head -n 1 in)", options)
    assert repeats(profile) == 30 and writer.wait(60) != 0  # its reader went away, as it would have
    os.mkfifo(shielded.path / "rows")
    reader = os.open(shielded.path / "rows", os.O_RDONLY | os.O_NONBLOCK)
    shell(shielded, "echo row >rows")
    assert os.read(reader, 99) == b"row\n"
    os.close(reader)


def test_a_pipe_that_cannot_be_replayed_is_named_and_not_waited_for(shielded):
    os.mkfifo(shielded.temporary / "in")
    writer = subprocess.Popen("echo x >in", shell=True, cwd=shielded.temporary)
    result = shielded.roofline("profile", *QUICK, "sh", "-c", "cat $TMPDIR/in", status=1)
    assert writer.wait(60) == 0 and result.stdout == "x\n"
    assert "tmp/in, which gives its data only once" in result.stderr
    assert "profile --single-run --no-cache-model -- sh -c 'cat $TMPDIR/in'" in result.stderr


def test_only_what_the_program_reads_is_taken_from_a_pipe(space):
    commands = f"{PROFILE} sh -c 'head -c 200000 | wc -c'; wc -c"
    result = space.run("sh", "-c", f"head -c 900000 /dev/zero | {{ {commands}; }}")
    assert result.stdout.split() == ["200000", "700000"]


def test_another_processs_links_lead_to_the_private_files_too(shielded):
    with open(shielded.path / "log", "w") as log:
        with subprocess.Popen(["sleep", "99"], cwd=shielded.path, stdout=log) as outsider:
            there = f"/proc/{outsider.pid}"
            shell(shielded, f"echo a >>{there}/fd/1; echo b >>{there}/cwd/log; mkdir {there}/cwd/d")
            outsider.kill()
    assert (shielded.path / "log").read_text() == "a\nb\n"
    assert "once more" not in shielded.last.stderr


@pytest.mark.parametrize(
    "script",
    [
        "mkdir run1",
        "mkdir o.tmp; echo new >o.tmp/f; rm -r o; mv o.tmp o; test ! -e o/old",
        "mv o o.bak; mkdir o; cat o.bak/old",
        "test ! -e seen; : >seen",
        "grep -q first cache/state; echo second >cache/state",
        "echo more >>twin; test $(wc -l <cache/state) = 2",
        "cp /bin/true built; ./built; rm built",
    ],
)
def test_the_second_run_starts_from_what_the_first_did(shielded, script):
    shielded.run("sh", "-c", "mkdir o cache; : >o/old; echo first >twin; ln twin cache/state")
    assert shell(shielded, f"set -e; {script}")["runs_match"] == "consistent"
    assert "once more" not in shielded.last.stderr


@pytest.mark.parametrize("ending", ["echo x >log", 'rm "$0"', 'cd ..; mv work moved'])
def test_a_script_is_found_again_wherever_it_has_gone(shielded, ending):
    shielded.compile("triad.c")
    shielded.write("run.sh", f"#!/bin/sh\n./triad 21\n{ending}\n", 0o755)
    shielded.roofline("profile", *QUICK, "-o", shielded.temporary / "out.yaml", "./run.sh")
    assert repeats(shielded.load(shielded.temporary / "out.yaml")) == 21


def test_code_that_a_run_builds_and_deletes_keeps_its_names(shielded):
    shielded.compile("triad.c")
    script = 'd=$(mktemp -d); cp triad $d/copy; $d/copy 50; sleep 0.1; rm -r "$d"'
    assert repeats(shell(shielded, script)) == 50


@pytest.mark.parametrize(
    "source", ["time", "gettimeofday", "realtime", "monotonic", "pid", "child", "thread", "random"]
)
def test_a_seed_is_the_same_in_both_runs(space, source):
    program = space.compile("seeded.c")
    profile = space.profile("sh", "-c", f"{program} {source}; true", options=QUICK)
    assert kernel(profile, "spend")["flops"] == int(space.last.stdout)


def test_a_clock_that_is_behind_times_nothing_out(space):
    script = """import os, queue, signal, subprocess, threading, time
time.sleep(1.5 if not os.system(%r) else 0)
for _ in range(3000):
    time.monotonic()
items = queue.Queue()
threading.Timer(0.3, items.put, [1]).start()
items.get(timeout=1.2)
child = subprocess.Popen(["sh", "-c", "echo $$; exec sleep 60"], stdout=subprocess.PIPE)
assert int(child.stdout.readline()) == child.pid and os.path.exists(f"/proc/{child.pid}/stat")
child.terminate()
assert child.wait() == -signal.SIGTERM
"""
    python(space, script % f"! {IS_TRANSLATED}")
    assert "once more" not in space.last.stderr


def test_a_program_that_needs_its_real_id_is_counted_with_it(space):
    space.compile("triad.c")
    script = "read real rest </proc/self/stat; test $real = $$ && ./triad 9"
    assert repeats(shell(space, script)) == 9 and "once more" in space.last.stderr


def test_a_failing_second_run_shows_its_last_output(space):
    script = f"seq 100; if {IS_TRANSLATED}; then echo the cause >&2; exit 4; fi"
    result = space.roofline("profile", *QUICK, "sh", "-c", script, status=4)
    assert "  | 100\n  | the cause\n" in result.stderr and "  | 50\n" not in result.stderr
    assert "  | " not in (space.path / "sh.roofline.partial.yaml").read_text()


@pytest.mark.long
def test_a_second_run_that_only_waits_is_stopped(space):
    script = f"if {IS_TRANSLATED}; then echo waiting; exec sleep 100; fi"
    result = space.roofline("profile", *QUICK, "sh", "-c", script, status=1)
    assert "  | waiting" in result.stderr and "It only waited" in result.stderr


def test_a_sanitizer_that_cannot_be_translated_is_named(space):
    program = space.compile("triad.c", "-fsanitize=thread")
    if space.run(program, 1, status=None).returncode:
        pytest.skip("ThreadSanitizer does not work on this kernel")
    result = space.roofline("profile", *QUICK, "sh", "-c", f"{program} 1; exit $?", status=66)
    assert "built with ThreadSanitizer" in result.stderr and "--single-run" not in result.stderr


def test_an_allowed_status_is_a_success(space):
    space.compile("triad.c")
    command = ["sh", "-c", "./triad 7; exit 3"]
    assert "--allow-status 3" in space.roofline("profile", *QUICK, *command, status=3).stderr
    profile = space.profile(*command, options=["--allow-status", "1", "--allow-status", "3"])
    assert repeats(profile) == 7 and profile["exit_status"] == 3 and "partial" not in profile
    assert "0 to 255" in space.roofline("profile", "--allow-status", "x", "true", status=2).stderr


def test_repeated_runs_are_real_and_announced_as_such(space):
    shell(space, "echo row >>rows", ["--repeat", "3"])
    assert (space.path / "rows").read_text() == "row\n" * 3
    assert "real, and each writes its files" in space.last.stderr


class Server:
    """Counts the connections to a socket of its own."""

    def __init__(self, family, address):
        self.socket = socket.socket(family)
        self.socket.bind(address)
        self.socket.listen()
        self.connections = 0
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            connection, _ = self.socket.accept()
            self.connections += 1
            connection.close()


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_server_outside_the_job_is_reached_once_unless_it_is_allowed(shielded, family):
    address = ("127.0.0.1", 0) if family == "AF_INET" else str(shielded.temporary / "s")
    server = Server(getattr(socket, family), address)
    script = f"import _socket as s; c = s.socket(s.{family})\n"
    script += f"c.connect({server.socket.getsockname()!r}); c.recv(1)"
    result = shielded.roofline("profile", *QUICK, sys.executable, "-S", "-c", script, status=1)
    assert server.connections == 1 and "add --allow-network" in result.stderr
    python(shielded, script, options=["--allow-network"])
    assert server.connections == 3


def test_datagrams_go_out_once_and_the_job_talks_to_itself(shielded):
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 0))
    script = """import _socket as s, os, sys
outside = ("127.0.0.1", int(sys.argv[1]))
out = s.socket(type=s.SOCK_DGRAM)
out.sendto(b"a", outside); out.sendmsg([b"b"], [], 0, outside); out.connect(outside); out.send(b"c")
for address in ("127.0.0.1", 0), "own", f"\\0{os.getpid()}":
    family = s.AF_UNIX if isinstance(address, str) else s.AF_INET
    listener, client = s.socket(family), s.socket(family)
    listener.bind(address); listener.listen(); client.connect(listener.getsockname())
"""
    profile = python(shielded, script, server.getsockname()[1])
    server.setblocking(False)
    assert [server.recv(9) for _ in range(3)] == [b"a", b"b", b"c"]
    with pytest.raises(BlockingIOError):
        server.recv(9)
    assert "second_run_refused" in profile["warning_codes"]


def system_v_objects():
    tables = [open(f"/proc/sysvipc/{kind}").readlines()[1:] for kind in ("shm", "sem", "msg")]
    return [sorted(line.split()[1] for line in table) for table in tables]


def test_shared_memory_changes_once(shielded):
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.POINTER(ctypes.c_int)
    key = os.getpid() << 8 | 1
    segment = libc.shmget(key, 4096, 0o1600)
    counter = libc.shmat(segment, None, 0)
    counter[0] = 500
    name = f"/dev/shm/roofline-test-{key}"
    with open(name, "wb") as shared:
        shared.write((70).to_bytes(4, "little"))
    try:
        before = system_v_objects()
        profile = shielded.profile(shielded.compile("shared_counter.c"), key, name, options=QUICK)
        assert counter[0] == 501 and open(name, "rb").read(1) == bytes([71])
        assert kernel(profile, "spend")["flops"] == 570 and system_v_objects() == before
    finally:
        libc.shmctl(segment, 0, None)
        os.unlink(name)


def test_a_process_outside_the_job_is_signalled_once(shielded):
    count = "trap 'echo x >>signals' USR1; : >ready; while :; do sleep 0.05; done"
    with subprocess.Popen(["sh", "-c", count], cwd=shielded.path) as outsider:
        wait_for((shielded.path / "ready").exists)
        shell(shielded, f"kill -USR1 {outsider.pid}; sleep 0.3")
        outsider.kill()
    assert (shielded.path / "signals").read_text() == "x\n"


def test_a_kill_in_the_second_run_leaves_nothing_for_long(shielded):
    script = f"echo x >>log; if {IS_TRANSLATED}; then : >extra; exec sleep 61.25; fi"
    process = shielded.start("profile", *QUICK, "sh", "-c", script)
    sleeping = ["pgrep", "-f", "^sleep 61.25"]
    wait_for(lambda: shielded.run(*sleeping, status=None).stdout)
    process.kill()
    process.communicate()
    wait_for(lambda: not shielded.run(*sleeping, status=None).stdout)
    assert shielded.files() == ["log"] and (shielded.path / "log").read_text() == "x\n"
    assert os.listdir(shielded.temporary)
    shell(shielded, "true")
    assert not os.listdir(shielded.temporary)


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "left behind"])
def test_a_first_run_that_outlives_roofline_can_still_write(space, killed):
    script = ": >started; until test -e go; do sleep 0.02; done; date >>log; mv log done"
    script = script if killed else f"({script}) >/dev/null 2>&1 &"
    process = space.start("profile", *QUICK, "sh", "-c", script)
    wait_for((space.path / "started").exists)
    if killed:
        process.send_signal(signal.SIGKILL)
    process.wait(60)
    space.write("go", "")
    wait_for((space.path / "done").exists)
    process.communicate()
    assert len((space.path / "done").read_text().splitlines()) == 1


def test_holes_stay_holes(shielded):
    with open(shielded.path / "sparse", "wb") as sparse:
        sparse.truncate(1 << 30)
    script = "printf x | dd of=sparse conv=notrunc; du $TMPDIR; test $(stat -c %b sparse) -lt 9999"
    profile = shell(shielded, script, ["--copy-limit", "0.01"])
    assert "state_not_restored" not in profile["warning_codes"]


def test_a_file_beyond_the_limit_is_named(shielded):
    shielded.write("large", os.urandom(3 << 20))
    profile = shell(shielded, "echo x >>large", ["--copy-limit", "0.001"])
    assert re.search("earlier content of .*/large was not kept", " ".join(profile["warnings"]))
    assert (shielded.path / "large").stat().st_size == (3 << 20) + 2
