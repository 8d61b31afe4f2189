"""Which vector instructions Numba is compiling for. `NUMBA_CPU_FEATURES` restricts them."""

import platform

from numba.core import codegen, config

_X86_PATHS = {
    "avx512-vnni": {"avx512vnni", "avx512bw"},
    "avx-vnni": {"avxvnni", "avx2"},
    "avx2": {"avx2"},
}
_ARM_PATHS = {"neon-dot": {"dotprod"}, "neon": set()}


def _best_path() -> str:
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = {feature[1:] for feature in listed.split(",") if feature.startswith("+")}
    # LLVM lists no features on macOS, where every Arm processor has the dot-product extension.
    if platform.system() == "Darwin" and config.CPU_NAME is None:
        features.add("dotprod")
    paths = _ARM_PATHS if platform.machine().lower() in ("aarch64", "arm64") else _X86_PATHS
    return next((path for path, needs in paths.items() if needs <= features), "portable")


PATH = _best_path()
