"""Compile the kernels for an H100 as their launches would, with no GPU, and write their PTX into a folder.

It runs in a process of its own, since Triton chooses between compiling and interpreting on import.
"""

import itertools
import sys
from pathlib import Path
from types import SimpleNamespace

import forests
import torch
import triton
from triton.backends.compiler import GPUTarget

from hiforest.backends.gpu import kernels, measuring

numbers = itertools.count()


def compile_only(kernel):
    def run(*arguments, warmup, launch=kernel.run, **options):
        compiled = launch(*arguments, warmup=True, **options)
        Path(sys.argv[1], f"{kernel.__name__}-{next(numbers)}.ptx").write_text(compiled.asm["ptx"])

    kernel.run = run


triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
)
compile_only(kernels.scale_cells)
compile_only(kernels.sum_trees)

table = forests.table(50, 30)
scaling, forest = forests.grown(table, bent=True)
measuring.scaled_cells(torch.tensor(table[:1, :1]), forests.grown(table[:, :1])[0])
scaled = measuring.scaled_cells(torch.tensor(table, dtype=torch.float32), scaling)
measuring.tree_sums(scaled, forest._replace(factors=forest.paths))
measuring.tree_sums(scaled, forest._replace(centroids=forest.centroids[:, :0], factors=forest.paths[:0]))
