"""Runs the code that the manual shows, and checks its links. It changes the checkout, so it is for a scratch clone.

    python tests/docs/run.py TORCH_PYTHON

The words after a block's opening fence say what is done with it:

    sh                        bash runs it
    python                    this Python runs the page's blocks as one program
    python torch              the same, with TORCH_PYTHON, which has ExecuTorch, and this one's xgr
    LANGUAGE file=PATH        it is written to that file; append=PATH adds to one
    diff                      git applies it
    sh checks                 nothing: .ci/run runs these commands itself
    sh export, sh benchmark   nothing; nor with python export
    text                      nothing: it is not code
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/fixtures/programs"
NOT_RUN = ("sh checks", "sh export", "python export", "sh benchmark", "text")

# Later pages use what these build and install.
FIRST_PAGES = [ROOT / "docs/building.md", ROOT / "docs/python.md"]

# It changes the sources, so any page after it would build them again.
LAST_PAGE = ROOT / "docs/contributing.md"

# The reader's own files.
STAND_INS = {
    "model.pte": ROOT / "examples/digits/digits.pte",
    "x.npy": ROOT / "tests/docs/digit.npy",
    "inputs/a.npy": ROOT / "tests/docs/digit.npy",
    "inputs/b.npy": ROOT / "tests/docs/digit.npy",
    "powers.pte": ROOT / "tests/fixtures/operators/list_of_results/model.pte",
    "language.pte": PROGRAMS / "language_model/model.pte",
    "decoder.pte": PROGRAMS / "held_encoding/model.pte",
    "token.npy": PROGRAMS / "held_encoding/0_input_0.npy",
    "states.npy": PROGRAMS / "held_encoding/0_input_1.npy",
}


def execute(command, text, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, input=text, text=True, cwd=ROOT, env=environment, capture_output=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{text}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


def run_block(kind, text):
    if kind == "sh":
        execute(["bash", "-euo", "pipefail", "-c", text], "")
    elif kind == "diff":
        execute(["git", "apply", "--recount"], text)
    elif target := re.fullmatch(r"\w+ (file|append)=(\S+)", kind):
        (ROOT / target[2]).parent.mkdir(exist_ok=True)
        with (ROOT / target[2]).open("w" if target[1] == "file" else "a") as file:
            file.write(text)
    else:
        assert kind in NOT_RUN, f"a block is marked {kind!r}"


def run_beside_torch(python, program):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "xgr").symlink_to(Path(sysconfig.get_path("platlib"), "xgr"))
        execute([python, "-"], program, PYTHONPATH=folder)


def run_page(page, torch_python):
    programs = defaultdict(str)
    for kind, text in re.findall(r"^```(.*?)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL):
        if kind in ("python", "python torch"):
            programs[kind] += text
        else:
            run_block(kind, text)
    if "python" in programs:
        execute([sys.executable, "-"], programs["python"])
    if "python torch" in programs:
        run_beside_torch(torch_python, programs["python torch"])


def check_links(page):
    for path, anchor in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], f"there is no #{anchor}"


def main(torch_python):
    for name, source in STAND_INS.items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, ROOT / name)
    others = {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {*FIRST_PAGES, LAST_PAGE}
    pages = [*FIRST_PAGES, *sorted(others), LAST_PAGE]
    failed = 0
    for page in pages:
        print(page.relative_to(ROOT), flush=True)
        try:
            check_links(page)
            run_page(page, torch_python)
        except AssertionError as failure:
            print(failure)
            failed += 1
    print(f"{len(pages) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
