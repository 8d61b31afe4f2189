"""Which vector instructions Numba is compiling for. `NUMBA_CPU_FEATURES` restricts them."""

import platform

from numba.core import codegen, config

_X86_PATHS = {
    "avx512-vnni": {"avx512vnni", "avx512bw"},
    "avx-vnni": {"avxvnni", "avx2"},
    "avx2": {"avx2"},
}
_ARM_PATHS = {"neon-dot": {"dotprod"}, "neon": set()}


def _features() -> set[str]:
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = {feature[1:] for feature in listed.split(",") if feature.startswith("+")}
    # LLVM lists no features on macOS, where every Arm processor has the dot-product extension.
    return features | {"dotprod"} if platform.system() == "Darwin" and config.CPU_NAME is None else features


_FEATURES = _features()
_PATHS = _ARM_PATHS if platform.machine().lower() in ("aarch64", "arm64") else _X86_PATHS
PATH = next((path for path, needs in _PATHS.items() if needs <= _FEATURES), "portable")
PERMUTES_BYTES = PATH == "avx512-vnni" and "avx512vbmi" in _FEATURES
