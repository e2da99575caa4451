"""Compare the compiled kernels with the float64 reference. `arm.py` runs this in its ARM64 Python."""

import sys

from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cpu import CpuBackend, processor
from gradwire.engine.checks import CASES, Case, self_test

# Nearly all the time goes into compiling, so CI leaves out cases that only add costly variants of kernels.
VARIANTS = (
    "power",
    "dense, large and tall",
    "siblings, large and",
    "involution, ",
    "Winograd's tiles, ",
    "relu cell",
    "mgu cell",
    "cell, backwards",
    "gru cell, large and",
)


def chosen_cases(words: tuple[str, ...]) -> list[Case]:
    if words == ("--all",):
        return list(CASES)
    if words:
        return [case for case in CASES if any(word in case.name for word in words)]
    return [case for case in CASES if not any(variant in case.name for variant in VARIANTS)]


def main(*words: str) -> None:
    if not processor.IS_ARM:
        sys.exit(f"This is {processor.TRIPLE}, not ARM64.")
    # The device is left open, as users leave it, since choosing it is a part of what must work.
    backend = open_backend("auto", threads=2)
    if not isinstance(backend, CpuBackend):
        sys.exit(f"The engine chose {backend.name}, not the compiled kernels. {backend.note}")
    cases = chosen_cases(words)
    if not cases:
        sys.exit("No case has these words in its name.")
    failures = self_test(backend, cases)
    print(f"{len(cases) - len(failures)} of {len(cases)} cases pass on {processor.NAME} ({processor.TRIPLE}).")
    faults = [f"{name}: {fault}" for name, fault in failures.items()]
    faults += [f"{op.__name__} ran on its reference kernel." for op in backend.declined]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
