"""Build the extensions and put OpenBLAS beside them. The rest is in pyproject.toml."""

import importlib.metadata
import os
import platform
import re
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import setuptools
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# pip 22.0 can build with the system's setuptools, whatever pyproject.toml requires. One that
# cannot read pyproject.toml reports success, and installs an empty package named UNKNOWN.
if int(setuptools.__version__.split(".")[0]) < 77:
    sys.exit(
        f"otd needs setuptools 77 or later, but is being built with {setuptools.__version__}. "
        f"Run `{sys.executable} -m pip install --upgrade pip setuptools` and try again."
    )

# ---- The target ----

WINDOWS = sys.platform == "win32"
MACOS = sys.platform == "darwin"


def get_architecture() -> str:
    """The interpreter's architecture: a 32-bit Raspberry Pi OS often runs on a 64-bit kernel."""
    machine = sysconfig.get_platform().removeprefix("win-") if WINDOWS else platform.machine()
    is_64_bit = sys.maxsize > 2**32
    if machine.startswith(("arm", "aarch64")):
        return "arm64" if is_64_bit else "arm32"
    if machine in ("x86_64", "amd64", "i386", "i686", "win32"):
        return "x86_64" if is_64_bit else "x86_32"
    return machine


ARCHITECTURE = get_architecture()

# The stable ABI has buffers from 3.11 on, and does not cover free-threaded builds.
ABI3 = sys.version_info >= (3, 11) and not sysconfig.get_config_var("Py_GIL_DISABLED")

if MACOS:  # python.org's interpreter would build for both architectures, and OpenBLAS has one
    os.environ.setdefault("ARCHFLAGS", f"-arch {ARCHITECTURE}")

# ---- Compiler flags ----

# Float loops must vectorise, yet round alike on every instruction set: no fused multiply-add.
GCC_FLAGS = [
    "-O3",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fopenmp-simd",
    "-fno-wrapv",
    "-fvisibility=hidden",
]
MSVC_FLAGS = ["/O2", "/std:c11", "/fp:precise", "/utf-8"]

# Only the kernel files may use more than the baseline; the CPU chooses among them at run time.
# They set their own target by pragma, except where the compiler needs a flag for it.
GCC_KERNEL_FLAGS = {("arm32", "neon.c"): ["-march=armv7-a", "-mfpu=neon"]}
MSVC_KERNEL_FLAGS = {("x86_64", "avx2.c"): ["/arch:AVX2"]}


def get_c_flags(source: str) -> list[str]:
    key = ARCHITECTURE, Path(source).name
    if WINDOWS:
        return MSVC_FLAGS + MSVC_KERNEL_FLAGS.get(key, [])
    # Python's own -g would track every variable of the inlined kernels, which is slow.
    return [*GCC_FLAGS, "-g1", *GCC_KERNEL_FLAGS.get(key, [])]


# ---- OpenBLAS ----

# Its makers support it as a pinned build requirement whose library is copied, not at run time.
BLAS_PACKAGE, BLAS_VERSION = "scipy-openblas32", "0.3.34.1162.0"
BUNDLE_BLAS = (
    sys.platform in ("linux", "darwin", "win32")
    and ARCHITECTURE in ("x86_64", "arm64")
    and os.environ.get("OTD_SYSTEM_BLAS") != "1"
)
BLAS_MACROS = [("OTD_BLAS_PREFIXED", "1")] if BUNDLE_BLAS else []


def find_blas_files(*patterns: str) -> list[Path]:
    """Find files of the OpenBLAS wheel, whose names differ between platforms."""
    files = importlib.metadata.files(BLAS_PACKAGE) or []
    return [Path(file.locate()) for file in files if any(map(file.match, patterns))]


def link_blas(extension: Extension) -> None:
    if not BUNDLE_BLAS:
        extension.libraries.append("openblas")
        return
    extension.library_dirs.append(str(find_blas_files("lib/*openblas*")[0].parent))
    extension.libraries.append("scipy_openblas")
    if not WINDOWS:  # which looks beside the extension by itself
        package = ("@loader_path" if MACOS else "$ORIGIN") + "/.." * (extension.name.count(".") - 1)
        extension.extra_link_args.append(f"-Wl,-rpath,{package}")
    if MACOS:  # delocate may rewrite the library's path to a longer one
        extension.extra_link_args.append("-Wl,-headerpad_max_install_names")


# ---- The extensions ----


def find_sources(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path("csrc").glob(pattern))


def create_extension(name: str, c_sources: list[str]) -> Extension:
    module = Extension(
        f"otd.{name}",
        sources=[f"otd/{name.replace('.', '/')}.pyx"],
        depends=c_sources + find_sources("**/*.h", "**/*.inl"),
        include_dirs=["csrc"],
        define_macros=BLAS_MACROS + ([("Py_LIMITED_API", "0x030B0000")] if ABI3 else []),
        libraries=[] if WINDOWS else ["m", "pthread"],
        extra_compile_args=MSVC_FLAGS if WINDOWS else [],
        py_limited_api=ABI3,
    )
    module.cython_c_in_temp = True
    module.cython_directives = {"language_level": 3, "freethreading_compatible": True}
    return module


class BuildWithBlas(build_ext):
    """Compiles each file of csrc/ with its own flags, and bundles OpenBLAS and its licence."""

    def get_ext_filename(self, fullname: str) -> str:
        """Python 3.15 adds the platform to an abi3 name, which earlier versions would not find."""
        return re.sub(r"\.abi3-[^.]+", ".abi3", super().get_ext_filename(fullname))

    def build_extension(self, module: Extension) -> None:
        def compile_source(source: str) -> list[str]:
            return self.compiler.compile(
                [source],
                output_dir=self.build_temp,
                macros=BLAS_MACROS,
                include_dirs=["csrc"],
                extra_postargs=get_c_flags(source),
            )

        first, *others = (path for path in module.depends if path.endswith(".c"))
        module.extra_objects += compile_source(first)  # MSVC's compiler object initialises here
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            module.extra_objects += chain.from_iterable(pool.map(compile_source, others))
        link_blas(module)
        super().build_extension(module)

    def run(self) -> None:
        super().run()
        if BUNDLE_BLAS:
            package = Path(self.get_ext_fullpath("otd._decomposition")).parent
            for library in find_blas_files("*.so", "*.dylib", "*.dll"):
                self.copy_file(str(library), str(package / library.name))
            [licence] = find_blas_files("LICENSE.txt")
            self.copy_file(str(licence), str(package / "LICENSE-OpenBLAS.txt"))


EXTENSIONS = [
    create_extension(
        "subtractor._core", sorted({*find_sources("*/*.c")} - {*find_sources("decomposition/*.c")})
    ),
    create_extension("_decomposition", find_sources("decomposition/*.c", "linalg/*.c")),
]

if __name__ == "__main__":  # the scripts in .ci/ import the flags
    setup(
        ext_modules=EXTENSIONS,
        cmdclass={"build_ext": BuildWithBlas},
        setup_requires=[f"{BLAS_PACKAGE}=={BLAS_VERSION}"] if BUNDLE_BLAS else [],
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
    )
