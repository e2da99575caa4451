"""What the kernels need to know about this processor, as LLVM describes it."""

from __future__ import annotations

from llvmlite import binding

_HYBRID_X86 = (
    "alderlake",
    "raptorlake",
    "meteorlake",
    "arrowlake",
    "lunarlake",
    "pantherlake",
    "wildcatlake",
    "novalake",
)
_ARM_SERVERS = ("neoverse", "ampere", "grace")


def _features() -> list[str]:
    try:
        return str(binding.get_host_cpu_features().flatten()).split(",")
    except RuntimeError:  # LLVM cannot read them on every system, and then goes by the name.
        return []


def is_hybrid(triple: str, name: str) -> bool:
    """Return whether processors of this kind mix fast and slow cores, as nearly all ARM ones outside servers do.

    It goes by the model, since a virtual machine hides the kinds of cores, and results may not depend on which cores a
    process happens to be allowed.
    """
    if triple.startswith("x86"):
        return name.startswith(_HYBRID_X86)
    return not name.startswith(_ARM_SERVERS)


TRIPLE: str = binding.get_process_triple()
"""The architecture, the operating system and its calling convention."""
NAME: str = binding.get_host_cpu_name()
FEATURES = _features()
"""The extensions of the instruction set, each after a plus or a minus."""

IS_X86, IS_ARM = TRIPLE.startswith("x86"), TRIPLE.startswith(("aarch64", "arm64"))
IS_HYBRID = is_hybrid(TRIPLE, NAME)
HAS_MASKED_LOADS = "+avx" in FEATURES
"""Without them, as on NEON, LLVM tests and loads each lane by itself."""
