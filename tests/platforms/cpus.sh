#!/usr/bin/env bash
# Checks CPUs that are not at hand, from x86-64 Debian with AVX2. docs/contributing.md names the packages.
# The Python in use must be the same minor version as Debian's.
source "$(dirname "$0")/common.sh"

python=$(command -v python)
same_results "$root" portable qemu-x86_64 -cpu Nehalem "$python"
same_results "$root" avx2 qemu-x86_64 -cpu Haswell,check=off "$python"

declare -A emulated=([WITHOUT_VBMI]=avx512bw [WITH_VBMI]=avx512)
for kind in WITHOUT_VBMI WITH_VBMI; do
    CFLAGS="-O1 -Wno-psabi -D$kind -include $root/tests/platforms/avx512_emulated.h" rebuild $kind avx2
    FASTRESAMPLE_ISA=avx2 same_results "$work/$kind" avx2 python
    (cd tests && PYTHONPATH=$work/$kind FASTRESAMPLE_TEST_EMULATED=${emulated[$kind]} \
        python -m pytest --quiet --numprocesses auto _cpu/test_engine.py _cpu/test_kernels.py)
done

arm=$work/arm64
if [ ! -d "$arm/site" ]; then
    mkdir -p "$arm"/{lists,archives}/partial
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$arm/lists"
        -o Dir::State::status=/dev/null -o Dir::Cache="$arm" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libgomp1 libstdc++6
    for package in "$arm"/archives/*.deb; do dpkg-deb --extract "$package" "$arm/root"; done
    python -m pip install --quiet --target "$arm/site" --platform manylinux_2_28_aarch64 --only-binary :all: \
        numpy ml_dtypes
fi
_PYTHON_HOST_PLATFORM=linux-aarch64 SETUPTOOLS_EXT_SUFFIX=.so CC=aarch64-linux-gnu-gcc \
    LDSHARED="aarch64-linux-gnu-gcc -shared" build neon
same_results "$work/neon:$arm/site" neon qemu-aarch64 -L "$arm/root" "$arm/root/usr/bin/python3"
FASTRESAMPLE_ISA=portable \
    same_results "$work/neon:$arm/site" portable qemu-aarch64 -L "$arm/root" "$arm/root/usr/bin/python3"
