#!/usr/bin/env bash
# Runs the tests of each dependency with the oldest version that pyproject.toml allows. torch's takes 3 GB to fetch.
source "$(dirname "$0")/common.sh"

# The requirements of the package itself or of some extras, each pinned at its floor.
floors() {
    python - "$@" <<'END'
import sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
groups = {"core": project["dependencies"], **project["optional-dependencies"]}
print(*[requirement.replace(">=", "==") for name in sys.argv[1:] for requirement in groups[name]])
END
}

# passes NAME "EXTRAS" "OTHER PACKAGES" TESTS...
passes() {
    local python=$work/$1/bin/python
    [[ -x $python ]] || python -m venv "$work/$1"
    "$python" -m pip install --quiet --disable-pip-version-check --no-compile $(floors $2) $3 pytest psutil ml_dtypes
    shift 3
    PYTHONPATH=$root "$python" -m pytest --quiet "$@"
}

passes floors "core pillow dask torch" "scipy h5py hypothesis expecttest opencv-python-headless<4.12" \
    tests/_api/test_{promises,properties,stages,window,upfirdn}.py tests/_arrays/test_pillow_images.py tests/_kinds/{dask,torch}
# imagecodecs needs NumPy 2.
passes floors-cli "cli files" opencv-python-headless tests/_cli/test_*.py tests/_cli/files/test_files_{pixels,metadata,odd,decoding}.py
