#!/usr/bin/env bash
# Runs the tests under GCC's AddressSanitizer and UBSan, on this CPU's best variant. Arguments go to pytest.
source "$(dirname "$0")/common.sh"

# A caller's array may be at any address, so loads are not held to their type's alignment.
CFLAGS="-O1 -fsanitize=address,undefined -fno-sanitize=alignment -fno-sanitize-recover=all" rebuild sanitized "$best"
cd tests
# Python never frees all of its memory, and some tests ask for more than there is. Others would take a long quarantine
# for a leak. The default capture would swallow a sanitizer's report.
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16 \
    PYTHONMALLOC=malloc PYTHONPATH=$work/sanitized \
    LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    python -m pytest --quiet --capture=sys --numprocesses auto "$@"
