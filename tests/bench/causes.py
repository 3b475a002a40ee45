"""The targets for causes and fixes, on kernels with a known cause and on real programs."""

import math
import os
import shutil
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Iterable

from common import Tree, figure, heading, load, run
from cost import RESULT, profiled, warm_ceilings
from real_programs import REAL, SCALE, WORKLOADS, available, sized

SECONDS_A_KERNEL = 0.25 * SCALE
SCALAR = {"gcc": "-fno-tree-vectorize", "clang": "-fno-vectorize -fno-slp-vectorize"}
BUILDS = {
    "scalar": "-O2 {scalar}",
    "sse": "-O3",
    "unoptimised": "-O0",
    "wide": "-O3 -march=native -fno-math-errno",
    "reordered": "-O3 -march=native -ffast-math",
}


@dataclass(frozen=True)
class Pair:
    """A slow kernel and its fixed form, each as "name" or "name/build"."""

    slow: str
    fix: str
    fast: str


@dataclass(frozen=True)
class Cases:
    causes: dict[str, list[str]]
    pairs: list[Pair]
    beyond_help: list[str]


# The model was developed on these.
DEVELOPMENT = Cases(
    {
        "dependencies": ["sum", "product", "horner", "xorshift", "gauss_seidel", "newton"]
        + ["chain_in_l1"],
        "divider": ["divides", "roots", "scale_by_divide", "remainders"],
        "branches": ["filter", "threshold", "interpreter"],
        "compute": ["multiply_adds", "polynomial"],
        "instructions": ["mix_bits"],
        "L1": ["stores_in_l1"],
        "L2": ["lines_of_l2"],
        "L3": ["lines_of_l3"],
        "DRAM": ["lines_of_memory", "triad_in_memory", "scale_in_memory"],
        "memory-latency": ["chain_in_l2", "chain_in_memory", "lookups", "updates"],
    },
    [
        Pair("sum", "split-sum", "sum_split"),
        Pair("product", "split-sum", "product_split"),
        Pair("sum", "vectorise", "sum/reordered"),
        Pair("triad_in_l1", "vectorise", "triad_in_l1/wide"),
        Pair("polynomial", "vectorise", "polynomial/wide"),
        Pair("mix_bits", "vectorise", "mix_bits/wide"),
        Pair("saxpy_in_l1/sse", "target-cpu", "saxpy_in_l1/wide"),
        Pair("polynomial/sse", "target-cpu", "polynomial/wide"),
        Pair("scale_by_divide", "avoid-divide", "scale_by_reciprocal"),
        Pair("remainders", "avoid-divide", "remainders_by_constant"),
        Pair("filter", "remove-branch", "filter_without_branch"),
        Pair("threshold", "remove-branch", "threshold_without_branch"),
        Pair("add_by_columns", "interchange", "add_by_rows"),
        Pair("sum_by_columns", "interchange", "sum_by_rows"),
        Pair("product_ijk", "interchange", "product_ikj"),
        Pair("transpose", "block", "transpose_in_tiles"),
        Pair("columns_at_4096", "pad", "columns_padded"),
        Pair("scale_in_memory", "stream-stores", "scale_past_caches"),
        Pair("polynomial/unoptimised", "optimise", "polynomial"),
    ],
    ["horner", "xorshift", "gauss_seidel", "newton", "chain_in_l1", "lines_of_memory"],
)
HELD_OUT = Cases(
    {
        "dependencies": ["fnv_hash", "moving_average", "logistic_map", "largest"],
        "divider": ["inverse_distances", "normalise", "buckets"],
        "branches": ["partition", "short_runs"],
        "compute": ["complex_squares"],
        "instructions": ["brighten"],
        "DRAM": ["clear_in_memory", "stencil_in_memory"],
        "memory-latency": ["dependent_probes", "scatter"],
    },
    [
        Pair("largest", "split-sum", "largest_split"),
        Pair("dot", "vectorise", "dot/reordered"),
        Pair("brighten", "vectorise", "brighten/wide"),
        Pair("complex_squares/sse", "target-cpu", "complex_squares/wide"),
        Pair("normalise", "avoid-divide", "normalise_by_reciprocal"),
        Pair("buckets", "avoid-divide", "buckets_by_mask"),
        Pair("partition", "remove-branch", "partition_without_branch"),
        Pair("smooth_by_columns", "interchange", "smooth_by_rows"),
        Pair("transposed_product", "interchange", "transposed_product_by_rows"),
        Pair("symmetrise", "block", "symmetrise_in_tiles"),
        Pair("clear_in_memory", "stream-stores", "clear_past_caches"),
        Pair("complex_squares/unoptimised", "optimise", "complex_squares"),
    ],
    ["fnv_hash", "moving_average", "logistic_map", "short_runs"],
)


def split(kernel: str) -> tuple[str, str]:
    name, _, build = kernel.partition("/")
    return name, build or "scalar"


@cache
def program(compiler: str, build: str) -> list[str]:
    flags = BUILDS[build].format(scalar=SCALAR[compiler]).split()
    sources = sorted((WORKLOADS / "causes").glob("*.c"))
    run(
        compiler, "-g", "-fno-strict-aliasing", *flags, *sources, "-lm", "-o", f"{compiler}-{build}"
    )
    usable = {c["level"]: c["usable_bytes"] for c in warm_ceilings()["devices"][0]["caches"]}
    sizes = usable["L2"] // 4, min(usable.get("L3", math.inf) // 2, 4 * usable["L2"])
    return [f"./{compiler}-{build}", *map(str, sizes)]


def words(calls: dict[str, int]) -> list[str]:
    return [word for name, count in calls.items() for word in (name, str(count))]


def seconds_a_call(
    compiler: str, build: str, calls: dict[str, int], rounds: int
) -> dict[str, float]:
    """The best of some rounds, in which the kernels take turns."""
    best: dict[str, float] = {}
    for line in run(*program(compiler, build), *words(calls) * rounds).splitlines():
        name, seconds = line.split()
        best[name] = min(float(seconds), best.get(name, math.inf))
    return best


def by_build(kernels: Iterable[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, build in dict.fromkeys(map(split, kernels)):
        names[build].append(name)
    return names


def calls_for(compiler: str, build: str, names: list[str], seconds: float) -> dict[str, int]:
    once = seconds_a_call(compiler, build, dict.fromkeys(names, 1), 2)
    return {name: max(round(seconds / once[name]), 1) for name in names}


def timed(compiler: str, kernels: Iterable[str]) -> dict[tuple[str, str], float]:
    return {
        (name, build): seconds
        for build, names in by_build(kernels).items()
        for name, seconds in seconds_a_call(
            compiler, build, calls_for(compiler, build, names, 0.02), 5
        ).items()
    }


def explained(compiler: str, kernels: Iterable[str]) -> dict[tuple[str, str], Tree]:
    found = {}
    for build, names in by_build(kernels).items():
        calls = calls_for(compiler, build, names, SECONDS_A_KERNEL)
        profiled(build, ["--by", "function", *program(compiler, build), *words(calls)])
        found.update({(kernel["name"], build): kernel for kernel in load(RESULT)["kernels"]})
    return found


def own_cause(kernel: Tree) -> str:
    """A shared core is the machine's doing, and no kernel is written to have that cause."""
    shares = {key: share for key, share in kernel.get("causes", {}).items() if key != "shared-core"}
    return max(shares, key=shares.__getitem__, default="none")


def detail(text: str, is_wrong: bool) -> None:
    if is_wrong or os.environ.get("BENCH_DETAILS"):
        print(f"    {'!' if is_wrong else ' '} {text}")


def score(title: str, cases: Cases) -> None:
    heading(title)
    right, named, near, promised = [], [], [], []
    for compiler in filter(shutil.which, SCALAR):
        expected = {kernel: cause for cause, names in cases.causes.items() for kernel in names}
        kernels = explained(
            compiler, [*expected, *(p.slow for p in cases.pairs), *cases.beyond_help]
        )
        seconds = timed(compiler, [kernel for p in cases.pairs for kernel in (p.slow, p.fast)])
        for name, cause in expected.items():
            kernel = kernels.get(split(name), {})
            right.append(own_cause(kernel) == cause)
            ratio = kernel.get("modelled_seconds", math.nan) / kernel.get("seconds", math.nan)
            detail(
                f"{compiler} {name}: {ratio:.2f} of its time, {kernel.get('causes')}", not right[-1]
            )
        for pair in cases.pairs:
            fixes = {fix["fix"]: fix["gain"] for fix in kernels[split(pair.slow)].get("fixes", [])}
            gain = seconds[split(pair.slow)] / seconds[split(pair.fast)]
            # On some machines a fix brings nothing, and then it is right not to name it.
            named.append(pair.fix in fixes or gain < 1.2)
            near.append(abs(math.log(fixes.get(pair.fix, 1) / gain)) <= math.log(1.5))
            text = f"{compiler} {pair.slow}, {pair.fix}: {gain:.2f}x measured, {fixes} said"
            detail(text, not named[-1] or not near[-1])
        for name in cases.beyond_help:
            fixes = {fix["fix"]: fix["gain"] for fix in kernels[split(name)].get("fixes", [])}
            promised.append(max(fixes.values(), default=1) >= 1.3)
            detail(f"{compiler} {name}: {fixes} said", promised[-1])
    figure("the right cause", statistics.mean(right), least=0.95, note=f"of {len(right)}")
    figure("the fix is named", statistics.mean(named), least=0.85, note=f"of {len(named)}")
    figure("its gain is within a factor of 1.5", statistics.mean(near), least=0.8)
    figure("promises of 1.3x that no fix keeps", sum(promised), most=0, note=f"of {len(promised)}")


def known_kernels() -> None:
    score("Kernels that the model was developed on, under gcc and clang", DEVELOPMENT)


def held_out_kernels() -> None:
    score("Kernels that were written after the model, under gcc and clang", HELD_OUT)


def real_programs() -> None:
    heading("The model on the kernels with 1% of a real program's time, in about 4 s of work")
    errors, unexplained = [], []
    for name in available(REAL):
        profiled(name, sized(name, 4, start_up=False))
        if kept := os.environ.get("BENCH_KEEP"):
            run("cp", RESULT.replace(".yaml", ".db"), f"{kept}/{name}.db")
        kernels = [k for k in load(RESULT)["kernels"] if k.get("time_share", 0) >= 0.01]
        own = [abs(k.get("modelled_seconds", 0) / k["seconds"] - 1) for k in kernels]
        lost = sum(
            k["seconds"] * k.get("causes", {}).get("unexplained", "cause" not in k) for k in kernels
        )
        errors += own
        unexplained.append(lost / sum(k["seconds"] for k in kernels))
        note = f"{unexplained[-1]:.0%} unexplained, {len(kernels)} kernels"
        figure(f"{name}, median error", statistics.median(own), note=note)
        for k in kernels:
            ratio = k.get("modelled_seconds", 0) / k["seconds"]
            text = f"{k['time_share']:.0%} {ratio:.2f} {k['name'][:40]} {k.get('modelled_from')}"
            detail(f"{text} {k.get('causes')}", False)
    if errors:
        figure(
            "median error", statistics.median(errors), most=0.2, note=f"of {len(errors)} kernels"
        )
        figure("share of the time unexplained", statistics.mean(unexplained), most=0.2)


def steadiness() -> None:
    heading("The share of a program's time whose cause is the same in five profiles")
    for name in available(["lammps", "scipy-cg", "x264"]):
        command = sized(name, 2, start_up=False)
        causes: dict[str, Counter[str]] = defaultdict(Counter)
        seconds: dict[str, float] = defaultdict(float)
        for _ in range(5):
            profiled(name, command)
            for kernel in load(RESULT)["kernels"]:
                if "cause" in kernel and kernel["time_share"] >= 0.01:
                    causes[kernel["name"]][kernel["cause"]] += 1
                    seconds[kernel["name"]] += kernel["seconds"]
        same = sum(seconds[kernel] for kernel in causes if len(causes[kernel]) == 1)
        figure(name, same / sum(seconds.values()), least=0.9)
        for kernel, seen in causes.items():
            detail(
                f"{kernel[:50]}: {dict(seen)}",
                len(seen) > 1 and seconds[kernel] > 0.05 * sum(seconds.values()),
            )


PARTS = {
    "causes": known_kernels,
    "causes-held-out": held_out_kernels,
    "causes-real": real_programs,
    "causes-steady": steadiness,
}
