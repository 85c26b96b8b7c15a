#!/bin/sh
# Installs etcd, kube-apiserver, kube-scheduler and kubectl from conda-forge, once for each
# version, and prints the folder that holds them. The real-cluster tests call this themselves.
#
#   tests/cluster/install.sh [1.29 … 1.34]
#   tests/cluster/install.sh tools             # what .ci/run needs and Debian lacks
#
# SCHEDRIFT_TEST_CACHE  where to install; the default is ~/.cache/schedrift
# MICROMAMBA_URL        where to get micromamba if it is not on PATH; the default is its makers' release
set -eu

wanted=${1:-1.34}
cache=${SCHEDRIFT_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/schedrift}

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

# Patch releases differ in their messages, so each minor is pinned.
case $wanted in
1.29) set -- kubernetes-server=1.29.4 ;;
1.30) set -- kubernetes-server=1.30.3 ;;
1.31) set -- kubernetes-server=1.31.4 ;;
1.32) set -- kubernetes-server=1.32.3 ;;
1.33) set -- kubernetes-server=1.33.4 ;;
1.34) set -- kubernetes-server=1.34.3 ;;
tools) set -- actionlint kubernetes-helm kustomize powershell ;;
*) fail "no release is pinned for '$wanted'; choose one from 1.29 to 1.34" ;;
esac
if [ "$wanted" = tools ]; then
    prefix=$cache/tools
else
    prefix=$cache/kubernetes-$wanted
    set -- "$@" kubernetes-client etcd
fi

fetch_micromamba() {
    case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    *) fail "no micromamba for $(uname -sm); install it and put it on PATH" ;;
    esac
    url=${MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform}
    mkdir -p "$cache/bin"
    curl -fsSL -o "$cache/bin/micromamba.part" "$url" ||
        fail "cannot download $url; put micromamba on PATH, or set MICROMAMBA_URL"
    chmod +x "$cache/bin/micromamba.part"
    mv "$cache/bin/micromamba.part" "$cache/bin/micromamba"
}

# The marker is written last, so an interrupted installation is done again.
if ! grep -qsxF "$*" "$prefix/installed"; then
    PATH=$PATH:$cache/bin
    command -v micromamba >/dev/null || fetch_micromamba
    echo "Installing $* into $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/installed"
fi
echo "$prefix/bin"
