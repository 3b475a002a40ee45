"""Whether `roofline profile` is as right as it says: its errors, and its check of the two runs."""

import itertools
import shutil
from pathlib import Path
from statistics import median
from typing import Optional

from common import KERNELS, ROOFLINE, ROOT, SCRATCH, Tree, figure, heading, load, run
from profiling import LENNARD_JONES, NUMPY_PRODUCT, PYTHON, build, programs, write

SAMPLERS = ["perf_event", "ptrace"]
UNMODELLED = "--no-cache-model"
MODES: list[list[str]] = [[], [UNMODELLED]]
LIVES = [
    "thread 1 1 60000000",
    "thread 400 1 280000",
    "thread 400 2 280000",
    "thread 1000 1 70000",
    "thread 400 1 140000 beside",
    "process 400 1 280000",
    "process 600 2 100000",
]
RATIOS = [0.2, 0.5, 0.75, 1.33, 2, 5]
WITH_COUNTERS = ["series", "triad", "product", "total"]
SCALED_PYTHON = "s = 0.0\nfor i in range(int(3e6 * float(open('scale').read()))):\n    s += i * 0.5"
SCALED_AWK = 'BEGIN { getline k <"scale"; n = 5e6 * k; for (i = 0; i < n; i++) s += i * 0.5 }'


def built(source: str, *flags: str) -> str:
    name = Path(source).stem
    Path(SCRATCH.name, build(source, *flags)).rename(Path(SCRATCH.name, name))
    return f"./{name}"


def profile(command: list[str], *options: str, **variables: str) -> tuple[Tree, str]:
    output = run(ROOFLINE, "profile", "-o", "p.yaml", *options, "--", *command, **variables)
    return load("p.yaml"), output


def timings(command: list[str], key: str, **variables: str) -> list[tuple[float, float, float]]:
    """Each function's seconds by its own clock and by our `key`, and our error, in five runs."""
    found = []
    for _ in range(5):
        result, output = profile(command, "--backend", "none", **variables)
        kernels = {entry["name"]: entry for entry in result["kernels"]}
        for name, seconds in map(str.split, output.splitlines()):
            found.append((float(seconds), kernels[name][key], kernels[name]["time_error"]))
    return found


def within_error(name: str, rows: list[tuple[float, float, float]]) -> None:
    hits = sum(abs(own / ours - 1) <= 2 * error for own, ours, error in rows)
    note = f"of {len(rows)}; the median error is {median(error for *_, error in rows):.2f}"
    figure(f"{name}, in twice the error", hits / len(rows), least=0.9, note=note)


def timing() -> None:
    heading("Sampled rates against the program's own clocks, in long and short threads")
    program = built("short_lives.c")
    for sampler in SAMPLERS:
        by_cpu, by_wall = [], []
        for arguments in LIVES:
            command = [program, *arguments.split()]
            rows = timings(command, "cpu_seconds", ROOFLINE_SAMPLER=sampler)
            bias = sum(own for own, _, _ in rows) / sum(ours for _, ours, _ in rows) - 1
            figure(f"{sampler}, {arguments}", abs(bias), most=0.1, note="mean bias")
            by_cpu += rows
            by_wall += timings(command, "seconds", ROOFLINE_SAMPLER=sampler, WALL="1")
        within_error(f"{sampler}, CPU clock", by_cpu)
        within_error(f"{sampler}, wall clock", by_wall)


def is_noticed(command: list[str], name: Optional[str], ratio: float, *options: str) -> bool:
    """Whether the rate of this kernel, or else of the longest, is withheld with a warning."""
    write("next", "1\n")
    prepare = f"cp next scale; echo {ratio} >next"
    result, _ = profile(command, "--backend", "instrument", "--prepare", prepare, *options)
    entry = next(entry for entry in result["kernels"] if name in (None, entry["name"]))
    return result["runs_match"] == "differs" and "rates_withheld" in entry


def differences() -> None:
    heading("The share of programs in which a difference in work is noticed, by its ratio")
    program = built("varying.c")
    others: list[tuple[list[str], Optional[str]]] = [
        ([program, "halve"], "halve"),
        ([PYTHON, "-c", SCALED_PYTHON], None),
        (["awk", SCALED_AWK], None),
    ]
    for turn, ratio in enumerate(RATIOS):
        # Every other one has the cache model, but for the longest runs.
        modes = [[UNMODELLED] if (turn + i) % 2 or ratio > 2 else [] for i in range(4)]
        hits = [is_noticed([program, n], n, ratio, *m) for n, m in zip(WITH_COUNTERS, modes)]
        figure(f"{ratio}, compiled loops", sum(hits) / len(hits), least=1, note=f"of {len(hits)}")
        hits = [is_noticed(command, name, ratio, UNMODELLED) for command, name in others]
        figure(f"{ratio}, recursion, Python and awk", sum(hits) / len(hits), note=f"of {len(hits)}")
    hits = [
        is_noticed([program, name], "triad", 1, *options)
        for name in ("by_clock", "by_tsc")
        for options in MODES
    ]
    figure("a fixed time", sum(hits) / len(hits), least=1, note=f"of {len(hits)}")


def deterministic_programs() -> dict[str, list[str]]:
    write("scale", "1\n")
    found = {name: [built("varying.c"), name] for name in ("product", "total", "halve")}
    found["streams"] = [KERNELS, "dot", "triad", "stencil", "--repeat", "4"]
    found["products"] = [KERNELS, "matmul-naive", "matmul-blocked", "--size", "400"]
    found["short threads"] = [built("short_lives.c"), *"thread 200 2 280000".split()]
    found["OpenMP"] = [built("openmp.c", "-fopenmp")]
    found["Python"] = [PYTHON, "-c", SCALED_PYTHON.replace("3e6", "1e6")]
    if "NumPy" in programs():
        found["NumPy"] = [PYTHON, write("small.py", NUMPY_PRODUCT.replace("2000", "1000")), "5"]
    if shutil.which("mpicc"):
        run("mpicc", "-O2", "-g", ROOT / "tests/programs/ranks.c", "-o", "ranks")
        found["MPI"] = ["mpirun", "--oversubscribe", "-np", "2", "./ranks", "600000"]
    if shutil.which("lmp"):
        found["LAMMPS"] = ["lmp", "-log", "none", "-in", write("10.in", f"{LENNARD_JONES}run 10\n")]
    return found


def false_alarms() -> None:
    heading("Profiles of deterministic programs that are flagged, or lose any rate")
    found = deterministic_programs()
    settings = itertools.cycle(itertools.product(SAMPLERS, MODES))
    cases = ((setting, name) for setting in settings for name in found)
    flagged, least, most = [], [], []
    for (sampler, options), name in itertools.islice(cases, 100):
        result, _ = profile(
            found[name], "--backend", "instrument", *options, ROOFLINE_SAMPLER=sampler
        )
        case = " ".join([name, sampler, *options])
        withheld = [entry["name"] for entry in result["kernels"] if "rates_withheld" in entry]
        if withheld or result["runs_match"] != "consistent":
            flagged.append(f"{case}: {result['runs_match']}, {withheld[:2]}")
        for entry in [*result["kernels"], result["total"]]:
            match, where = entry.get("work_match", {}), f"{case}: {entry.get('name', 'total')[:40]}"
            least += [(match["least_ratio"], where)] if "least_ratio" in match else []
            most += [(match["most_ratio"], where)] if "most_ratio" in match else []
    figure("of 100", len(flagged), most=1, note="; ".join(flagged))
    figure("the highest least_ratio", max(least)[0], note=max(least)[1])
    figure("the lowest most_ratio", min(most)[0], note=min(most)[1])


PARTS = {"timing": timing, "differences": differences, "alarms": false_alarms}
