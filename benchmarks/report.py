"""Writes what a benchmark measured into docs/performance.md."""

import os
import platform
import re
from pathlib import Path

DOC = Path(__file__).parents[1] / "docs/performance.md"
CPU_INFO = Path("/proc/cpuinfo")


def write_section(name: str, markdown: str) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = DOC.read_text("utf-8").partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise SystemExit(f"{DOC} has no section marked {opening}")
    DOC.write_text(f"{before}{opening}\n{markdown.strip()}\n{closing}{after}", "utf-8")


def hardware() -> str:
    """Such as "2 cores of AMD EPYC with AVX2, 24 GiB of memory, Python 3.11"."""
    info = CPU_INFO.read_text()
    model = re.search(r"model name\s*: (.+)", info)
    # A virtual machine often hides the model, and the vector instructions say more about speed.
    vectors = " with AVX-512" if "avx512f" in info else " with AVX2" if "avx2" in info else ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}{vectors}, "
        f"{memory:.0f} GiB of memory, Python {'.'.join(platform.python_version_tuple()[:2])}"
    )


def table(header, rows) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
