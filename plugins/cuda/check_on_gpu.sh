#!/bin/sh
# Builds fastresample and the plugin for this machine's GPU, and tests and benchmarks them there. It downloads and
# installs nothing. Usage: [PYTHON=...] check_on_gpu.sh [tests] [benchmark] [sanitizer], by default the first two.
set -eu
PYTHON=${PYTHON:-python3}
case $PYTHON in [!/]*/*) PYTHON=$PWD/$PYTHON ;; esac
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- tests benchmark
export PYTHONUNBUFFERED=1

fail() {
    echo "check_on_gpu.sh: $1" >&2
    exit 1
}

needs() {
    command -v "$1" >/dev/null || fail "$1 is not on PATH: it comes with the CUDA toolkit"
}

needs nvcc
for step; do
    case $step in
        tests | benchmark) ;;
        sanitizer) needs compute-sanitizer ;;
        *) fail "there is no step '$step': give tests, benchmark or sanitizer" ;;
    esac
done
# Running setup.py directly skips pip's check of what the build needs.
"$PYTHON" -P - ../../pyproject.toml pyproject.toml <<'END' || fail "$PYTHON needs Python 3.11, pytest and the build's requirements"
import sys, tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

for path in sys.argv[1:]:
    for text in tomllib.loads(Path(path).read_text())["build-system"]["requires"]:
        needed = Requirement(text)
        found = next((package.version for package in distributions(name=needed.name)), None)
        # Only a wheel for other machines must be compiled against NumPy 2.
        if not found or not (needed.name == "numpy" or needed.specifier.contains(found, prereleases=True)):
            sys.exit(f"{needed.name} is {found or 'missing'}: run {sys.executable} -m pip install '{needed}'")
END
if [ -z "${FASTRESAMPLE_CUDA_ARCHITECTURES:-}" ]; then
    FASTRESAMPLE_CUDA_ARCHITECTURES=$("$PYTHON" -c "import torch; print(*torch.cuda.get_device_capability(), sep='')") ||
        fail "$PYTHON needs a CUDA build of torch that sees a GPU"
fi
# The CPU only gives the expected values, which are the same with every instruction set.
export FASTRESAMPLE_CUDA_ARCHITECTURES _FASTRESAMPLE_VARIANTS=portable FASTRESAMPLE_ISA=portable

site=$PWD/build/on-gpu
build() {
    (cd "$1" && "$PYTHON" setup.py -q egg_info --egg-base "$site" build --build-lib "$site" --build-temp "$site.$2")
}
echo "Building fastresample, and the plugin for sm_$FASTRESAMPLE_CUDA_ARCHITECTURES"
mkdir -p "$site"
build ../.. core &
build . plugin || { wait && fail "the plugin did not build"; }
wait $! || fail "fastresample did not build"
export PYTHONPATH="$site${PYTHONPATH:+:$PYTHONPATH}"
"$PYTHON" -P -c "import sys, fastresample; status = fastresample.backends()['cuda']; sys.exit(status != 'available' and status)" ||
    fail "both packages built, but the plugin cannot run here"

sanitize() {
    # Without torch's cache, each array is an allocation of its own, whose ends the tool knows.
    PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1 --kernel-name kns=fastresample "$@" \
        "$PYTHON" -P -m pytest -q tests/test_kernels.py tests/test_specialised.py tests/test_warps.py \
        tests/test_borders_and_labels.py \
        -k "rarer or any_size or lookup or warps or vote or best_class or (float16 and strips and not bfloat16)"
}

# Every step runs, so that one visit to a GPU tells as much as it can.
failed=
for step; do
    case $step in
        tests) "$PYTHON" -P -m pytest -q --ignore tests/test_compiled.py || failed="$failed tests" ;;
        benchmark) "$PYTHON" benchmark || failed="$failed benchmark" ;;
        sanitizer)
            for tool in memcheck racecheck synccheck initcheck; do
                sanitize --tool $tool || failed="$failed $tool"
            done
            ;;
    esac
done
[ -z "$failed" ] || fail "these failed:$failed"
