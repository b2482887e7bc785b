"""A small extension for torch's builder, in which mistakes are planted."""
from setuptools import setup  # type: ignore
from torch.utils.cpp_extension import BuildExtension, CUDAExtension  # type: ignore

setup(
    name="tiny-ops",
    version="1.0",
    ext_modules=[CUDAExtension("tiny_ops", ["module.cpp", "kernel.cu"], libraries=[],
                               extra_compile_args={"cxx": ["-O0"], "nvcc": ["-O1"]})],
    cmdclass={"build_ext": BuildExtension},
)
