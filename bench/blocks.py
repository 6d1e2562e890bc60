"""The blocks of aarch64 code that a call ran, as tools/instruction_counter lists them, and llvm-mca's view of them.

llvm-mca runs each block as a loop of its own, on a core whose loads always hit the first-level cache and whose branches
are always foreseen. So its cycles compare code, and are no forecast of time.
"""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LLVM = 19

_TARGET = ("-triple=aarch64", "-mattr=+all")
_ITERATIONS = 16
_MODELLED_SHARE = 0.99
_PRODUCT = re.compile(r"(fmla|sdot|udot|usdot|smmla|usmmla|smlal2?|smull2?)\s+v")
_STACK_VECTOR = re.compile(r"(ld|st)u?[rp]\s+q.*\[sp")
_BRANCH = re.compile(r"(b|bl|br|blr|ret|svc)\b")  # llvm-mca would give a call 100 cycles


@dataclass(frozen=True)
class Block:
    count: int
    function: str
    words: tuple[int, ...]

    @property
    def instructions(self) -> int:
        return self.count * len(self.words)


def _is_branch(word: int) -> bool:
    return word >> 26 & 7 == 5 and word >> 24 != 0xD5  # the latter are hints and barriers


def read(path: Path) -> list[Block]:
    """The busiest first. QEMU's blocks overlap and have a limit, so they are cut anew at branches and targets."""
    counts: Counter[int] = Counter()
    code: dict[int, tuple[str, int]] = {}
    for line in path.read_text().splitlines():
        count, function, start, *words = line.split()
        for i, word in enumerate(words):
            counts[int(start, 16) + 4 * i] += int(count)
            code[int(start, 16) + 4 * i] = function, int(word, 16)
    found: list[tuple[int, str, list[int]]] = []
    for address in sorted(counts):
        if counts[address - 4] != counts[address] or _is_branch(code[address - 4][1]):
            found.append((counts[address], code[address][0], []))
        found[-1][2].append(code[address][1])
    blocks = [Block(n, name, tuple(body)) for n, name, body in found]
    return sorted(blocks, key=lambda block: -block.instructions)


def instructions(blocks: Sequence[Block]) -> int:
    return sum(block.instructions for block in blocks)


def _llvm(tool: str, options: Sequence[str], text: str) -> str:
    command = [f"llvm-{tool}-{LLVM}", *options]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def disassemble(blocks: Sequence[Block]) -> list[list[str]]:
    text = " ".join(hex(byte) for block in blocks for word in block.words for byte in word.to_bytes(4, "little"))
    lines = iter(_llvm("mc", ["--disassemble", *_TARGET], text).splitlines()[1:])
    return [[next(lines).strip() for _ in block.words] for block in blocks]


def products(listing: Sequence[str]) -> list[str]:
    """Its multiplications of the commonest kind."""
    kinds = Counter(line.split()[0] for line in listing if _PRODUCT.match(line))
    return [line for kind, _ in kinds.most_common(1) for line in listing if line.split()[0] == kind]


def spills(listing: Sequence[str]) -> int:
    return sum(1 for line in listing if _STACK_VECTOR.match(line))


def _summaries(listings: Sequence[Sequence[str]], core: str) -> list[dict[str, float]]:
    text = "".join(
        f"# LLVM-MCA-BEGIN r{i}\n"
        + "".join("nop\n" if _BRANCH.match(line) else f"{line}\n" for line in listing)
        + "# LLVM-MCA-END\n"
        for i, listing in enumerate(listings)
    )
    options = ["-mtriple=aarch64", "-mattr=+all", f"-mcpu={core}", f"-iterations={_ITERATIONS}", "--json"]
    options += ["--all-views=false", "--summary-view", "--skip-unsupported-instructions=lack-sched"]
    regions = json.loads(_llvm("mca", options, text))["CodeRegions"]
    by_name = {region["Name"]: region["SummaryView"] for region in regions}
    return [by_name[f"r{i}"] for i in range(len(listings))]


def cycles(listings: Sequence[Sequence[str]], core: str) -> list[float]:
    """For one pass through each."""
    return [summary["TotalCycles"] / _ITERATIONS for summary in _summaries(listings, core)]


def share_of_peak(listing: Sequence[str], core: str) -> float:
    """The peak is the pace at which the core could start the multiplications alone."""
    whole, bare = _summaries([listing, products(listing)], core)
    return bare["BlockRThroughput"] * _ITERATIONS / whole["TotalCycles"]


def total_cycles(blocks: Sequence[Block], core: str) -> float:
    """The rarest blocks are taken to run at the pace of the others."""
    total, covered, busiest = instructions(blocks), 0, []
    for block in blocks:
        if covered < _MODELLED_SHARE * total:
            busiest.append(block)
            covered += block.instructions
    each = cycles(disassemble(busiest), core)
    return sum(block.count * one for block, one in zip(busiest, each, strict=True)) * total / covered
