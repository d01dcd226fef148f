#!/usr/bin/env bash
# Trains, recognizes, listens, serves and tests on Windows under Wine: windows.sh NATIVE_PYTHON WORK
#
# It needs micromamba, and Debian's wine and wine64.
set -euo pipefail
native=$1 work=$(realpath -m "$2") here=$(dirname "$0")

if [ ! -e "$work/installed" ]; then
    micromamba create --quiet --yes --prefix "$work/env" --platform win-64 --channel conda-forge \
        python=3.14  # the latest that conda-forge has for Windows
    "$native" "$here/install.py" "$work/env/Lib/site-packages" 3.14 win_amd64 -- \
        colorama tzdata
    touch "$work/installed"
fi

"$native" "$here/tour.py" "$work/native"
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEPATH="Z:$work/env;Z:$work/env/Library/bin"
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b' PYTHONPATH=Z:$PWD

# Python cannot use a Unix terminal or file as a standard stream there, but a pipe will do.
windows() { true | wine "$work/env/python.exe" "$@" 2>&1 | cat; }
windows "$here/tour.py" "Z:$work/windows" "Z:$work/native"
windows -m pytest -p no:cacheprovider $(cat "$here/tests.txt")
