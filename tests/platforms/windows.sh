#!/usr/bin/env bash
# Cross-builds a Windows wheel, installs it in a Windows Python under Wine, and tests it there.
# docs/contributing.md names the packages.
source "$(dirname "$0")/common.sh"

windows=$work/windows
version=$(python -c "import sys; print(*sys.version_info[:2], sep='.')")
# With its debugger on, Wine ends a crashed program with status 0.
export WINEPREFIX=$windows/wine WINEDEBUG=-all WINEDLLOVERRIDES=winedbg.exe=d

# fetch FOLDER REQUIREMENTS...: unpacks Windows wheels.
fetch() {
    python -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts --platform win_amd64 \
        --only-binary :all: --target "$@"
}

if [ ! -d "$windows/site" ]; then
    micromamba create --quiet --yes --prefix "$windows/python" --platform win-64 --channel conda-forge "python=$version"
    fetch "$windows/headers" "numpy>=2"
    # NumPy 2 calls functions that Debian's Wine lacks.
    fetch "$windows/site" "numpy<2" "ml_dtypes<0.6" "scipy<1.14" "$(grep ^pillow== tests/requirements.txt)" \
        colorama hypothesis pip psutil pytest threadpoolctl
    fetch "$windows/python/Lib/site-packages" setuptools
fi

# Compiled where no object of another platform's lies.
mkdir -p "$windows/source"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --preserve=timestamps -t "$windows/source"
rm -rf "$windows/dist"
gcc=x86_64-w64-mingw32-gcc
_PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.cp${version/./}-win_amd64.pyd CC=$gcc LDSHARED="$gcc -shared" \
    CFLAGS="-I$windows/python/include -I$windows/headers/numpy/_core/include" \
    LDFLAGS="$windows/python/python${version/./}.dll" \
    python -m pip wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps "$windows/source" \
    --wheel-dir "$windows/dist"

# Wine's Python ends lines as Windows does, and splits its path at semicolons.
windows_python() {
    PYTHONPATH="$windows/site;$root/tests" WINEPATH="$windows/python/Library/bin" PYTHONSAFEPATH=1 \
        timeout 1800 wine "$windows/python/python.exe" "$@" </dev/null 2>&1 | tr -d '\r'
}

windows_python -m pip install --quiet --no-index --no-deps --force-reinstall --no-warn-script-location \
    "Z:$(echo "$windows"/dist/*.whl)"
windows_python tests/platforms/check_wheel.py
for name in $(python -c "from fastresample import _cpu; print(*_cpu.instruction_sets())"); do
    FASTRESAMPLE_ISA=$name same_results "$windows/dist" "$name" windows_python
done
windows_python -m pytest --quiet tests/{_cpu,_run} tests/_arrays/test_pillow_images.py tests/_ops/test_like_pillow.py \
    tests/_api/test_{errors,limits,promises,properties,stages,upfirdn}.py
