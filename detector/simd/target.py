"""Which vector instructions Numba is compiling for. `NUMBA_CPU_FEATURES` restricts them."""

from llvmlite import binding as llvm
from numba.core import codegen, config

_X86_PATHS = {
    "avx512-vnni": {"avx512vnni", "avx512bw"},
    "avx-vnni": {"avxvnni", "avx2"},
    "avx2": {"avx2"},
}
_ARM_PATHS = {"neon-dot": {"dotprod"}, "neon": set()}


def choose_path(triple: str, cpu: str, features: set[str]) -> str:
    """The best path for what LLVM targets. Under emulation, `platform.machine()` names the host's processor instead."""
    # LLVM lists no features on macOS. Every Mac with a processor of Apple's has the dot-product extension.
    if cpu.startswith("apple-"):
        features = features | {"dotprod"}
    paths = _ARM_PATHS if triple.startswith(("aarch64", "arm64")) else _X86_PATHS
    return next((path for path, needs in paths.items() if needs <= features), "portable")


_LISTED = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_FEATURES = {feature[1:] for feature in _LISTED.split(",") if feature.startswith("+")}
_CPU = llvm.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
PATH = choose_path(llvm.get_process_triple(), _CPU, _FEATURES)
PERMUTES_BYTES = PATH == "avx512-vnni" and "avx512vbmi" in _FEATURES
