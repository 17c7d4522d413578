#!/bin/sh
# Installs edgerotor from this folder into a virtual environment. Further arguments go to pip.
set -eu

venv=${1:?usage: sh install.sh VENV [PIP OPTION...]}
shift
here=$(dirname "$0")

# The interpreter decides: uname says aarch64 for a 32-bit system on a 64-bit kernel too.
expected="@SYSTEM@"
found=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2], sys.implementation._multiarch)')
if [ "$found" != "$expected" ]; then
    echo "this folder is for Python $expected, but python3 is $found" >&2
    exit 2
fi

# pip comes from the folder, since the gateway may lack Debian's python3-venv.
python3 -m venv --without-pip "$venv"
set -- --no-index --find-links "$here/wheels" --requirement "$here/requirements.txt" "$@"
PYTHONPATH=$(echo "$here"/wheels/pip-*.whl) "$venv/bin/python" -m pip install --force-reinstall "$@"
echo "Installed. Try: $venv/bin/edgerotor diagnose --example"
