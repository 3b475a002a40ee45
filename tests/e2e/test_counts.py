"""FLOPs and bytes are exact: against formulas, declared counts and single-stepping."""

import re

import pytest

import reference_count
from harness import BUILD, KERNELS, PROGRAMS, ROOT, kernel, need_cpu

ELEMENTS = 1024
# What a function may spend on its constants, saved registers and return address.
OVERHEAD_BYTES = 256


def assert_triad(entry, repeats, calls=1):
    assert entry["flops"] == 2 * ELEMENTS * repeats
    assert 0 <= entry["bytes_read"]["L1"] - 16 * ELEMENTS * repeats < OVERHEAD_BYTES * calls
    assert 0 <= entry["bytes_written"]["L1"] - 8 * ELEMENTS * repeats < OVERHEAD_BYTES * calls


@pytest.mark.parametrize(
    "flags",
    [
        "-pie -fPIE",
        "-no-pie -fno-PIE",
        "-static",
        "-static-pie -fPIE",
        "-O3 -march=native",
        "-O1 -fcf-protection",
    ],
)
def test_triad_however_it_is_built(space, flags):
    profile = space.profile(space.compile("triad.c", *flags.split()), 500)
    entry = kernel(profile, "triad")
    assert_triad(entry, 500)
    assert entry["file"].endswith("triad.h") and entry["line"] == 11
    assert profile["total"]["flops"] == entry["flops"]
    assert profile["runs_match"] == "consistent"


@pytest.mark.parametrize("threads", [4, 256])
def test_threads_add_up(space, threads):
    profile = space.profile(space.compile("triad.c"), 300, threads)
    assert_triad(kernel(profile, "triad"), 300 * threads, threads)


def test_openmp_counts_work_and_sets_spinning_apart(space):
    profile = space.profile(
        space.compile("openmp.c", "-fopenmp"),
        env={"OMP_NUM_THREADS": "2", "GOMP_SPINCOUNT": "100000"},
    )
    assert kernel(profile, "scale._omp_fn.0")["flops"] == 2 * 100000 * 200
    assert not [entry for entry in profile["kernels"] if "libgomp" in entry["module"]]
    assert profile["remainder"]["waiting_bytes"] > 0


def test_shared_library(space):
    library = space.compile("library.c", "-shared", "-fPIC", output="libsum.so")
    entry = kernel(space.profile(space.compile("calls_library.c", library)), "library_sum")
    assert entry["flops"] == 12345
    assert entry["module"] == str(library)


def test_cpp_names_and_exceptions(space):
    profile = space.profile(space.compile("templates.cpp"))
    entry = kernel(
        profile, "void physics::scale<float>" "(std::vector<float, std::allocator<float> >&, float)"
    )
    assert entry["flops"] == 50 * 1000
    assert {part["precision"] for part in entry["mix"]} == {"fp32"}
    assert entry["file"].endswith("templates.cpp")


def test_fortran_module_procedure(space):
    entry = kernel(space.profile(space.compile("solver.f90", "-fno-inline")), "solver::relax")
    assert entry["flops"] == 2 * 1000 * 300
    assert entry["line"] == 4


def test_static_functions_of_one_name_stay_apart(space):
    profile = space.profile(space.compile("triad.c", PROGRAMS / "namesake.c"), 10)
    flops = sorted(entry["flops"] for entry in profile["kernels"] if entry["name"] == "triad")
    assert flops == [777, 2 * ELEMENTS * 10]


def test_stripped_code_is_split_by_its_unwind_tables(space):
    program = space.compile("triad.c")
    address = re.search(r"0*(\w+) t triad\n", space.run("nm", program).stdout)[1]
    space.run("strip", program)
    assert_triad(kernel(space.profile(program, 20), f"triad+0x{address}"), 20)


def test_separate_debug_file(space):
    program = space.compile("triad.c")
    space.run("objcopy", "--only-keep-debug", program, "triad.debug")
    space.run("objcopy", "--strip-all", "--add-gnu-debuglink=triad.debug", program)
    assert kernel(space.profile(program, 20), "triad")["line"] == 11


@pytest.mark.parametrize("isa", ["native", "generic"])
def test_every_microbenchmark_does_what_it_declares(space, isa):
    """Two lengths of run cancel what a loop spends on starting and ending."""
    counted, declared = [], []
    for iterations in (100, 300):
        profile = space.profile(BUILD / "run-loop", "each", isa, iterations)
        lines = [line.split() for line in space.last.stdout.splitlines()]
        declared.append({name: [int(word) for word in words] for name, *words in lines})
        counted.append(
            {
                entry["name"]: [
                    sum(entry.get(key, 0) for key in ("flops", "int8_ops", "int16_ops")),
                    entry["bytes_read"]["L1"],
                    entry["bytes_written"]["L1"],
                ]
                for entry in profile["kernels"]
            }
        )

    def growth(pair, name):
        return [late - early for early, late in zip(pair[0][name], pair[1][name])]

    assert len(declared[0]) >= 20
    assert {name: growth(counted, name) for name in declared[0]} == {
        name: growth(declared, name) for name in declared[0]
    }


@pytest.mark.parametrize(
    "flags, features",
    [
        ("-O0", []),
        ("-O3", []),
        ("-O3 -march=haswell", ["avx2", "fma"]),
        (
            "-O3 -march=skylake-avx512 -mprefer-vector-width=512",
            ["avx512vl", "avx512bw", "avx512dq"],
        ),
        ("-Ofast -march=skylake-avx512", ["avx512vl", "avx512bw", "avx512dq"]),
    ],
)
def test_against_single_stepping(space, flags, features):
    need_cpu(*features)
    program = space.compile("instructions.c", *flags.split(), "-fno-math-errno", "-static", "-lm")
    steps = space.run(space.compile(ROOT / "tests/tools/stepper.c"), program).stdout
    listing = space.run("objdump", "-d", "-Mintel", "--no-show-raw-insn", program).stdout
    expected = reference_count.count(listing, steps, lambda name: name.startswith("case_"))
    profile = space.profile(program)
    assert len(expected) >= 7
    for name, counts in expected.items():
        entry = kernel(profile, name)
        got = {
            "instructions": entry["instructions"],
            "flops": entry["flops"],
            "read": entry["bytes_read"]["L1"],
            "written": entry["bytes_written"]["L1"],
        }
        assert got == {key: counts[key] for key in got}, name


@pytest.mark.parametrize(
    "name, size",
    [
        ("dot", 10007),
        ("triad", 10007),
        ("stencil", 101),
        ("matmul-naive", 53),
        ("matmul-blocked", 251),
    ],
)
def test_reference_kernels_print_their_true_flops(space, name, size):
    profile = space.profile(KERNELS, name, "--size", size, "--repeat", 3)
    printed = dict(re.findall(r"(\w+)=(\S+)", space.last.stdout))
    entry = kernel(profile, name.replace("-", "_"))
    assert printed["check"] == "ok"
    assert entry["flops"] == int(printed["flops"])
    assert entry["bytes"]["L1"] >= int(printed["bytes"])


def test_blas_product(space):
    profile = space.profile(KERNELS, "matmul-blas", "--size", 300, "--repeat", 1)
    if "skipped" in space.last.stdout:
        pytest.skip("no BLAS library is installed")
    assert "check=ok" in space.last.stdout
    assert profile["total"]["flops"] == pytest.approx(2 * 300**3, rel=0.03)
