# shellcheck shell=bash
# Sourced by the scripts here, from the top of the checkout.

venv=${VENV:-.venv}

# need_packages NAME...: Debian packages. It takes root only if one is missing.
need_packages() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && return
    # One stage at a time, since an update does not wait for another's lock.
    flock --close .ci apt-get -o DPkg::Lock::Timeout=300 update
    flock --close .ci apt-get -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends "$@"
}

# need_python MODULES REQUIREMENT...: an environment that imports MODULES and pytest, without the wait for torch.
need_python() {
    "$venv/bin/python" -c "import pytest, $1" 2>/dev/null && return
    need_packages python3-venv
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet pytest "${@:2}"
}
