"""The kernels on processors other than this one."""

import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from forests import grown, table
from numpy.testing import assert_allclose, assert_array_equal

from hiforest.forest.measuring import leaves_of, measure

ON_THE_OLDEST = """
import pickle, sys
from pathlib import Path
from hiforest.forest import compiling, measuring

folder = Path(sys.argv[1])
dispatcher, measuring._measure = compiling._compile(measuring._measure.__wrapped__)
(folder / "kernel.ll").write_text(dispatcher.inspect_llvm(dispatcher.signatures[0]))
cases = pickle.loads((folder / "cases").read_bytes())
(folder / "results").write_bytes(pickle.dumps([(measuring.leaves_of(*c), measuring.measure(*c)) for c in cases]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Cases, their results with no optional instruction set, and the IR that gave those."""
    folder: Path = tmp_path_factory.mktemp("generic")
    cases = [
        (table(rows, columns, seed=1), *grown(table(300, columns), bent=True, projected=columns > 64, key_bits=bits))
        for rows, columns, bits in [(600, 11, 8), (600, 11, 16), (600, 11, 32), (3, 11, 8), (600, 200, 8)]
    ]
    (folder / "cases").write_bytes(pickle.dumps(cases))
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder)}
    subprocess.run([sys.executable, "-c", ON_THE_OLDEST, folder], env=os.environ | generic, check=True)
    return folder


def test_a_processor_without_wide_vectors_reaches_the_same_leaves(folder):
    cases, results = (pickle.loads((folder / name).read_bytes()) for name in ("cases", "results"))
    for case, (leaves, sums) in zip(cases, results, strict=True):
        assert_array_equal(leaves, leaves_of(*case))
        assert_allclose(sums, measure(*case), rtol=1e-6)


@pytest.mark.parametrize(
    ("triple", "processor", "instruction"),
    [("aarch64-linux-gnu", "neoverse-n1", "fmla"), ("x86_64-linux-gnu", "icelake-server", "vpternlog")],
)
def test_the_same_ir_lowers_to_other_vector_instructions(folder, triple, processor, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=processor)
    except RuntimeError:
        pytest.skip(f"llvmlite for {platform.machine()} cannot compile for {triple}")
    module = llvm.parse_assembly((folder / "kernel.ll").read_text())
    module.triple, module.data_layout = triple, str(machine.target_data)
    assert instruction in machine.emit_assembly(module)
