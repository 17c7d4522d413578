"""Builds the C core. Everything else about the package is in pyproject.toml."""

from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

core = Extension(
    "edgerotor._core",
    sources=["edgerotor/_core.pyx", *sorted(glob("csrc/*.c"))],
    depends=sorted(glob("csrc/*.h") + glob("csrc/*.inc")),
    include_dirs=["csrc"],
    # Strict C11 would turn fused multiply-add off, and errno would keep sqrt a library call.
    extra_compile_args=["-std=c11", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"],
)

setup(ext_modules=cythonize([core], build_dir="build/cython"))
