"""Other CPUs under qemu-user: which code they get, and its results. Speeds mean nothing here."""

import collections
import itertools
import re

import pytest

from harness import BUILD, FIXTURES, need_program

ARM_BUILD = BUILD / "aarch64"
BASIC = ("fma", "add", "mul", "div", "sqrt")


def loops(isa, operations=BASIC, precisions=("fp64", "fp32")):
    return {f"{op}_{precision}_{isa}" for op in operations for precision in precisions}


def halves(isa):
    return loops(isa, ("fma", "add"), ["fp16"])


def products(isa):
    return loops(isa, ("dot", "tile"), ("bf16", "int8"))


NO_FMA = loops("scalar", BASIC[1:]) | loops("sse", BASIC[1:])
PAIRS = {"dot_int8_avx2_pairs", "dot_int16_avx2"}
ARMV8 = loops("scalar") | loops("neon")
FIRST_SVE = ARMV8 | halves("neon") | loops("sve") | halves("sve") | {"dot_int8_sve"}
ARMV9 = FIRST_SVE | products("neon") | products("sve")

Cpu = collections.namedtuple("Cpu", "architecture model ceilings widest_access sparse_isa")


def with_sve(vector_bytes):
    model = f"max,pauth=off,sve-default-vector-length={vector_bytes}"
    return Cpu("aarch64", model, ARMV9, vector_bytes, "neon")


CPUS = {
    "no-avx": Cpu("x86_64", "Nehalem", NO_FMA, 16, "sse"),
    "no-avx2": Cpu("x86_64", "SandyBridge", NO_FMA | loops("avx2", BASIC[1:]), 16, "sse"),
    "no-avx512": Cpu(
        "x86_64", "Haswell", loops("scalar") | loops("sse") | loops("avx2") | PAIRS, 32, "avx2"
    ),
    "cortex-a72": Cpu("aarch64", "cortex-a72", ARMV8, 16, "neon"),
    "neoverse-n1": Cpu(
        "aarch64", "neoverse-n1", ARMV8 | halves("neon") | {"dot_int8_neon"}, 16, "neon"
    ),
    "a64fx": Cpu("aarch64", "a64fx", FIRST_SVE, 64, "neon"),
    **{f"sve-{8 * size}": with_sve(size) for size in (16, 32, 48, 256)},
}


def on(*names):
    return pytest.mark.parametrize("cpu", [CPUS[name] for name in names], ids=names)


def emulate(space, cpu, program, *arguments, qemu=(), **options):
    need_program(f"qemu-{cpu.architecture}")
    path = (ARM_BUILD if cpu.architecture == "aarch64" else BUILD) / program
    if not path.exists() and cpu.architecture == "aarch64":
        pytest.skip(f"the cross build {ARM_BUILD} is missing")
    image = path.read_bytes()
    if cpu.architecture == "x86_64" and image[18] != 62:  # the ELF header's machine
        pytest.skip("this is no x86-64 build")
    if b"__asan_init" in image:
        pytest.skip("AddressSanitizer does not run under qemu")
    return space.run(
        f"qemu-{cpu.architecture}", "-cpu", cpu.model, *qemu, path, *arguments, **options
    )


def run_each(space, cpu, isa="native", iterations=1, **options):
    """Runs every loop that is chosen, and gives the FLOPs and bytes that each declares."""
    output = emulate(space, cpu, "run-loop", "each", isa, iterations, **options).stdout
    lines = map(str.split, output.splitlines())
    return {name: [int(word) for word in words] for name, *words in lines}


@on(*CPUS)
def test_a_cpu_gets_all_the_loops_that_it_can_run(bare, cpu):
    declared = run_each(bare, cpu)
    compute = {name for name, (flops, *_) in declared.items() if flops}
    assert {name for name in compute if not name.startswith("ideal")} == cpu.ceilings
    widths = [name.split("_")[1] for name in declared if name.startswith("load_")]
    scalable = cpu.architecture == "aarch64" and cpu.widest_access > 16
    assert widths[-1] == ("sve" if scalable else str(cpu.widest_access))


@on("sve-256")
def test_a_narrower_instruction_set_can_be_asked_for(bare, cpu):
    everything = set(run_each(bare, cpu))
    assert set(run_each(bare, cpu, "neon")) == {name for name in everything if "sve" not in name}
    assert all(name.endswith("generic") for name in run_each(bare, cpu, "generic"))


@on("no-avx", "no-avx512", "cortex-a72", "sve-256", "sve-384", "sve-2048")
@pytest.mark.parametrize("isa", ["native", "generic"])
def test_memory_loops_write_what_they_should_and_no_more(bare, cpu, isa):
    lines = emulate(bare, cpu, "run-loop", "verify", isa).stdout.splitlines()
    assert len(lines) >= 13 and [line for line in lines if not line.endswith(" ok")] == []


ELEMENT_BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
# Operations for each lane of the result, from the instructions' definitions.
LANE_OPERATIONS = {
    **dict.fromkeys(["fadd", "fmul", "fdiv", "fsqrt"], 1),
    **{"fmla": 2, "fmadd": 2, "bfdot": 4, "sdot": 8, "bfmmla": 8, "smmla": 16},
}


def work_of(mnemonic, operands, vector_bytes):
    """FLOPs, bytes read and bytes written of one AArch64 instruction, with every lane active."""
    first = re.match(r"\{?([a-z])\w+(?:\.(\d*)([a-z]))?", operands)
    if not first or not (mnemonic in LANE_OPERATIONS or mnemonic[:2] in ("ld", "st")):
        return 0, 0, 0
    file, lanes, element = first.groups()
    lanes = vector_bytes // ELEMENT_BYTES[element] if file == "z" else int(lanes or 1)
    if mnemonic in LANE_OPERATIONS:
        return lanes * LANE_OPERATIONS[mnemonic], 0, 0
    size = lanes * ELEMENT_BYTES[element or file] * (2 if mnemonic.endswith("p") else 1)
    return (0, size, 0) if mnemonic.startswith("ld") else (0, 0, size)


def disassemble(space, names):
    """The instructions of the named functions, by address."""
    need_program("aarch64-linux-gnu-objdump")
    listing = space.run(
        "aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", ARM_BUILD / "run-loop"
    ).stdout
    return {
        int(address, 16): (name, mnemonic, operands)
        for name, body in re.findall(r"^\w+ <(\w+)>:\n(.*?)\n\n", listing, re.M | re.S)
        if name in names
        for address, mnemonic, operands in re.findall(r"^ *(\w+):\t(\S+)\t?(.*)", body, re.M)
    }


@pytest.mark.parametrize(
    "cpu, isa",
    [("cortex-a72", "generic"), ("cortex-a72", "native"), ("sve-256", "sve"), ("a64fx", "sve")],
)
def test_every_arm_loop_executes_the_work_that_it_declares(bare, cpu, isa):
    """qemu logs each instruction. Two lengths of run cancel what is spent on starting."""
    cpu, log = CPUS[cpu], bare.path / "qemu.log"
    declared = run_each(bare, cpu, isa, qemu=["-D", log, "-d", "page"])
    base = int(re.search(r"start_code +(\w+)", log.read_text())[1], 16)
    code = disassemble(bare, declared)
    executed = {name: [0, 0, 0] for name in declared}
    tracing = ["-D", log, "-d", "exec,nochain", "-dfilter", f"{base:#x}+{max(code) + 4:#x}"]
    singly = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # before and since qemu 8.1
    for iterations, sign in ((2, 1), (1, -1)):
        run_each(bare, cpu, isa, iterations, qemu=tracing, env=singly)
        visits = collections.Counter(re.findall(r"\[\w+/(\w+)/", log.read_text()))
        for address, count in visits.items():
            if found := code.get(int(address, 16) - base):
                for kind, amount in enumerate(work_of(*found[1:], cpu.widest_access)):
                    executed[found[0]][kind] += sign * count * amount
    assert executed == declared


@on("cortex-a72", "sve-256")
def test_measure(bare, cpu):
    emulate(bare, cpu, "roofline", "measure", "--threads", 1)
    device = bare.report("machine.yaml")["devices"][0]
    assert {"{op}_{precision}_{isa}".format(**e) for e in device["compute"]} == cpu.ceilings
    assert {e["precision"] for e in device["ideal"]["compute"]} >= {"fp64", "fp32"}
    assert {e["access_bytes"] for e in device["memory"]} == {4, 8, 16, cpu.widest_access}
    in_dram = {e["pattern"] for e in device["memory"] if e["level"] == "DRAM"}
    assert in_dram >= {"load", "store", "copy", "triad", "update", "triad_nt"}
    assert "machine.svg" in bare.files()


@on("no-avx", "no-avx2", "no-avx512", "cortex-a72", "sve-256")
def test_reference_kernels(bare, cpu):
    names = ["dot", "triad", "stencil", "matmul-naive", "matmul-blocked"]
    output = emulate(bare, cpu, "roofline-kernels", *names, "--size", 53, "--repeat", 2).stdout
    assert output.count("check=ok") == len(names)


@on("no-avx", "no-avx2", "no-avx512", "cortex-a72")
def test_sparse_kernels_give_the_native_results(bare, cpu):
    problems = [
        "spmv",
        "spmm --width 48 --stores streaming",
        "spmm --width 7 --reduce mean",
        "spmm --width 83 --reduce max",
        "spmm --width 83 --reduce max --pass backward",
    ]
    for problem, variant in itertools.product(problems, ["vector", "blocked"]):
        words = [*problem.split(), "--nodes", 100, "--repeat", 1, "--variant", variant, "--time"]
        emulated = emulate(bare, cpu, "roofline-sparse", *words)
        assert emulated.stdout == bare.run(BUILD / "roofline-sparse", *words).stdout
        assert problem == "spmv" or f"isa={cpu.sparse_isa} " in emulated.stderr


@on("no-avx512")
def test_a_missing_instruction_set_is_refused(bare, cpu):
    words = ["spmm", "--nodes", 10, "--isa", "avx512"]
    assert "lacks avx512" in emulate(bare, cpu, "roofline-sparse", *words, status=2).stderr


@on("no-avx", "cortex-a72")
@pytest.mark.parametrize(
    "command",
    [
        "report {machine}",
        "report {profile}",
        "report {profile} --format json",
        "report {profile} --format csv",
        "report a100 --format yaml",
        "report {tune}",
        "plot {profile} -o out.svg",
        "plot {profile} -o out.html",
        "compare {machine} epyc-9654 --format json",
        "compare {profile} {profile} --all",
        "project {profile} --to h100 --format json",
    ],
)
def test_file_commands_give_the_native_output(bare, cpu, command):
    files = {name: FIXTURES / f"{name}-1.yaml" for name in ("machine", "profile", "tune")}
    words = [word.format(**files) for word in command.split()]

    def outcome(run):
        written = {name: (bare.path / name).read_text() for name in bare.files()}
        for name in written:
            (bare.path / name).unlink()
        assert run.stdout or written
        return run.stdout, written

    assert outcome(emulate(bare, cpu, "roofline", *words)) == outcome(bare.roofline(*words))


@on("cortex-a72")
def test_a_network_gives_the_native_output(bare, cpu):
    import networks  # skips without onnx

    nodes = [networks.node("Conv", "x w", "c"), networks.node("Softmax", "c", "y", axis=-1)]
    network = networks.model(nodes, {"x": [1, 3, 9, 9]}, {"w": networks.zeros(4, 3, 3, 3)})
    path = bare.write("net.onnx", network.SerializeToString())
    words = ["model", path, "--machine", "a100", "--format", "json"]
    assert emulate(bare, cpu, "roofline", *words).stdout == bare.roofline(*words).stdout
