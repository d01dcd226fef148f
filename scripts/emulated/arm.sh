#!/usr/bin/env bash
# Trains, recognizes, listens, serves and tests on 64-bit ARM under QEMU: arm.sh NATIVE_PYTHON WORK
#
# It needs micromamba, and Debian's qemu-user-static, libc6-arm64-cross, libgcc-s1-arm64-cross and
# libstdc++6-arm64-cross.
set -euo pipefail
native=$1 work=$(realpath -m "$2") here=$(dirname "$0")

if [ ! -e "$work/installed" ]; then
    CONDA_OVERRIDE_GLIBC=2.36 micromamba create --quiet --yes --prefix "$work/env" \
        --platform linux-aarch64 --channel conda-forge python=3.15
    "$native" "$here/install.py" "$work/env/lib/python3.15/site-packages" 3.15 \
        manylinux{2014,_2_26,_2_27,_2_28}_aarch64
    touch "$work/installed"
fi

# Python takes this file for itself, so the processes that it starts are emulated too.
python=$work/env/bin/python-emulated
cat >"$python" <<END
#!/bin/sh
exec qemu-aarch64-static -L /usr/aarch64-linux-gnu -0 "\$0" "$work/env/bin/python3.15" "\$@"
END
chmod +x "$python"
export PYTHONPATH=$PWD

# QEMU shows the program the host's /proc/cpuinfo, so numba is told what it runs on.
processor() { env QEMU_CPU="$1" NUMBA_CPU_NAME="$1" NUMBA_CPU_FEATURES="$2" "$python" "${@:3}"; }
pi4() { processor cortex-a72 +neon "$@"; }
pi5() { processor cortex-a76 +neon,+dotprod "$@"; }

"$native" "$here/tour.py" "$work/native"
pi5 "$here/dot_products.py"
pi5 "$here/tour.py" "$work/pi5" "$work/native"
pi4 "$here/tour.py" "$work/pi4" "$work/native"
pi5 -m pytest -p no:cacheprovider $(cat "$here/tests.txt")
