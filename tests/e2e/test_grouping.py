"""--by loop and --by region."""

import pytest

from harness import BUILD, ROOT, kernel

FLOPS_A_REPEAT = 2048
STEPS = 120000


def test_loops_have_their_lines_inlined_functions_and_trip_counts(space):
    profile = space.profile(space.compile("loops.c"), options=["--by", "loop", "--no-cache-model"])
    scale = kernel(profile, "scale, loop at loops.c:9")
    summing = kernel(profile, "main, loop at loops.c:17")
    assert (scale["kind"], scale["function"], scale["inlined"]) == ("loop", "main", "scale")
    assert (scale["flops"], scale["entries"], scale["trip_count"]) == (500 * STEPS, STEPS, 500)
    assert (summing["flops"], summing["line"], summing["trip_count"]) == (1000 * STEPS, 17, 1000)
    assert sum(entry["flops"] for entry in profile["kernels"]) == profile["total"]["flops"]


@pytest.mark.long
def test_a_dominant_main_is_split_unless_functions_are_asked_for(space):
    command = [space.compile("loops.c"), "a", "b", "c"]
    assert space.profile(*command, options=["--no-cache-model"])["kernels"][0]["kind"] == "loop"
    whole = space.profile(*command, options=["--no-cache-model", "--by", "function"])
    assert kernel(whole, "main")["flops"] == 4 * 1500 * STEPS


@pytest.mark.parametrize("options", [[], ["--no-cache-model"], ["--single-run"]])
def test_a_region_includes_all_that_runs_inside_it(space, options):
    profile = space.profile(
        space.compile("regions.c", "-fopenmp"), options=["--by", "region", *options]
    )
    repeats = {entry["name"]: entry["flops"] / FLOPS_A_REPEAT for entry in profile["kernels"]}
    assert repeats == {
        "outer": 5100,
        "inner": 5000,
        "team": 3000,
        "member": 1000,
        "beside": 1000,
        "own": 3000,
        "parallel": 800,
        "each": 800,
        "woken": 100,
        "sleep": 0,
    }
    assert profile["total"]["flops"] == 13007 * FLOPS_A_REPEAT
    inner = kernel(profile, "inner")
    assert (inner["kind"], inner["parent"], inner["entries"]) == ("region", "outer", 5000)
    assert inner["seconds"] < kernel(profile, "outer")["seconds"]
    assert 0.05 <= kernel(profile, "sleep")["seconds"] < profile["total"]["seconds"]


@pytest.mark.parametrize(
    "compiler, standard", [("gcc", "-std=c89"), ("gcc", "-std=c11"), ("g++", "-std=c++11")]
)
def test_the_header_needs_no_linking_and_gives_no_warning(space, compiler, standard):
    space.write(
        "a.c",
        '#include "roofline.h"\nvoid end(void);\n'
        'int main(void) { roofline_begin("r"); end(); return 0; }\n',
    )
    space.write("b.c", '#include "roofline.h"\nvoid end(void) { roofline_end("r"); }\n')
    space.run(
        compiler,
        standard,
        "-O2",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-static",
        f"-I{ROOT}/include",
        "a.c",
        "b.c",
    )
    space.run("./a.out")
    profile = space.profile("./a.out", options=["--by", "region"])
    assert kernel(profile, "r")["entries"] == 1 and "never ended" not in space.last.stderr


def test_fortran_and_python_markers(space):
    source = space.write(
        "marked.f90",
        """program marked
        real(8), volatile :: x = 0
        call roofline_begin("sum")
        do i = 1, 5000
          x = x + 1
        end do
        call roofline_end("sum  ")
        end program""",
    )
    program = space.compile(source, f"-L{BUILD}", "-lroofline", f"-Wl,-rpath,{BUILD}")
    assert kernel(space.profile(program, options=["--by", "region"]), "sum")["flops"] == 5000
    assert "did not name" not in space.last.stderr
    space.write(
        "marked.py",
        'from roofline import region\nx = 0.5\nwith region("né"):\n'
        "    for _ in range(700):\n        x *= 1.001\n",
    )
    profile = space.profile(
        "/usr/bin/python3",
        "-B",
        "marked.py",
        options=["--by", "region"],
        env={"PYTHONPATH": str(BUILD)},
    )
    assert kernel(profile, "né")["flops"] == 700


def test_misuse_of_markers_is_reported(space):
    space.write(
        "bad.c",
        '#include "roofline.h"\nint main(void) { roofline_begin("a"); '
        'roofline_end("b"); roofline_begin("c"); return 0; }',
    )
    space.profile(space.compile(space.path / "bad.c"), options=["--by", "region"])
    assert "did not name" in space.last.stderr and "never ended" in space.last.stderr
    space.profile("true", options=["--by", "region"])
    assert "marked no region" in space.last.stderr
