"""The matcher's loops, optimised by Numba for a Cortex-A78 and read as assembly. They do not run on ARM."""

import json
import os
import re
import subprocess
import sys

import pytest

# Whole 128-bit registers. A scalar popcount also uses NEON on this CPU, but on 8 bytes.
COUNT_BITS = r"\bcnt\s+v\d+\.16b"
ADD, MAXIMUM = r"\badd\s+v\d+\.(4s|8h)", r"\bsmax\s+v\d+\.4s"
DIVIDE, MULTIPLY = r"\bfdiv\s+v\d+\.4s", r"\bfm(ul|la)\s+v\d+\.4s"
TO_FLOAT = r"\bscvtf\s+v\d+\.4s"
# Each function, with what its loops must do. The two searches take in `best_significance` whole.
HOT_LOOPS = [
    ("align.add_block", COUNT_BITS),
    ("align._slip", MAXIMUM),
    ("align.spread", MAXIMUM),
    ("strips.significance", ADD),
    ("strips.significance", DIVIDE),
    ("strips.significance", TO_FLOAT),
    ("poses._search", ADD),
    ("poses._search", DIVIDE),
    ("poses._search", TO_FLOAT),
    ("sketch._count", COUNT_BITS),
    ("sketch._sum_down", MULTIPLY),
    ("sketch._sum_along", MULTIPLY),
    ("sketch._sum_along", MAXIMUM),
]


def compile_for_cortex_a78():
    """Each function's assembly. It changes Numba for good, so it gets a process of its own."""
    import llvmlite.binding as llvm
    import numpy as np
    from numba.core.registry import CPUDispatcher, cpu_target

    from edge_vein.matching import align, grid, poses, sketch, strips

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine("cortex-a78", opt=3)
    # The optimiser takes its costs and register widths from this. Its output still runs on the host.
    codegen = cpu_target.target_context.codegen()
    assert isinstance(codegen._tm, llvm.TargetMachine)
    codegen._tm, run_on_host = arm, codegen._add_module

    def run_a_copy(module):
        """The host's compiler would write its own instructions into the original."""
        copy = module.clone()
        vars(copy).update({key: value for key, value in vars(module).items() if key.endswith("__library")})
        return run_on_host(copy)

    codegen._add_module = run_a_copy
    for rows, columns in ((18, 40), (28, 28)):  # a finger, and a hand
        descriptors = np.random.default_rng(0).normal(size=(rows, columns, 32)).astype(np.float32)
        template = grid.Grid.from_descriptors(descriptors, np.ones((rows, columns), bool))
        grid.Probe(template).strengths(grid.Stack([template]))
        grid.Probe(template).likeness(grid.sketches([template]))
    listings = {}
    for module in (align, poses, sketch, strips):
        for name, function in vars(module).items():
            if isinstance(function, CPUDispatcher) and function.__module__ == module.__name__:
                listings[f"{module.__name__.split('.')[-1]}.{name}"] = texts = []
                for compiled in function.overloads.values():
                    code = llvm.parse_assembly(compiled.library.get_llvm_str())
                    code.triple, code.data_layout = arm.triple, str(arm.target_data)
                    body = arm.emit_assembly(code).split(f"\n{compiled.fndesc.mangled_name}:")[1]
                    texts.append(body.split(".Lfunc_end")[0])
    return listings


def assembly(folder, **settings):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), **settings}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=environment, timeout=240))


def innermost_loops(text):
    """The blocks that end by branching to their own label."""
    return [body for _, body in re.findall(r"^(\.LBB\w+):((?:\n[^.\n].*|)+?\s\1)$", text, re.MULTILINE)]


def vectorised(texts, pattern):
    """A loop that adds must be a sum alone, not a count of bits or an inlined neighbour."""
    others = {COUNT_BITS, MAXIMUM, DIVIDE} - {pattern}

    def does(loop):
        return re.search(pattern, loop) and not (pattern == ADD and any(re.search(p, loop) for p in others))

    assert texts, "the function was never called"
    return all(any(map(does, innermost_loops(text))) for text in texts)


@pytest.fixture(scope="module")
def listings(tmp_path_factory):
    return assembly(tmp_path_factory.mktemp("numba"))


@pytest.mark.parametrize(("function", "pattern"), HOT_LOOPS)
def test_hot_loop_uses_whole_neon_registers(listings, function, pattern):
    assert vectorised(listings[function], pattern), "\n".join(listings[function])


def test_check_fails_on_scalar_code(tmp_path):
    scalar = assembly(tmp_path, NUMBA_LOOP_VECTORIZE="0")
    assert not any(vectorised(scalar[function], pattern) for function, pattern in HOT_LOOPS)


if __name__ == "__main__":
    print(json.dumps(compile_for_cortex_a78()))
