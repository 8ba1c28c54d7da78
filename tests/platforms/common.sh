# Shared by the scripts here, which `make` runs from the repository's root.
set -euo pipefail
root=$PWD
work=$root/build/platforms
mkdir -p "$work"

# Builds a copy of the package in $work/NAME, with the compiler and flags in the environment.
build() {
    python setup.py --quiet build --build-lib "$work/$1" --build-temp "$work/$1-objects"
}

# rebuild NAME VARIANT: the same, but only that variant is built anew.
rebuild() {
    _FASTRESAMPLE_VARIANTS=$2 build "$1"
    for variant in fastresample/_cpu/variants/*/; do
        [[ $variant == */$2/ ]] || cp -r "${variant%/}" "$work/$1/fastresample/_cpu/variants"
    done
}

# same_results PATH INSTRUCTION_SET PYTHON...: the package on PATH gives the same bytes as the checkout's.
same_results() {
    local path=$1 instruction_set=$2
    shift 2
    PYTHONPATH=$path:$root/tests "$@" tests/platforms/digests.py "$instruction_set" | diff "$work/expected" -
    echo "$(wc -l <"$work/expected") results are the same with $instruction_set from $path"
}

best=$(python -c "from fastresample import _cpu; print(_cpu.instruction_set())")
PYTHONPATH=tests python tests/platforms/digests.py "$best" >"$work/expected"
