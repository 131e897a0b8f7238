# Cross compilers, Debian's ARM systems, and qemu to run their programs. Source it after common.sh.
# shellcheck shell=bash disable=SC2034

install_debian_packages build-essential debian-archive-keyring git libblas3 liblapack3 mmdebstrap \
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
install_python_tools

# unpack_debian DIRECTORY RELEASE ARCHITECTURE PACKAGE...
unpack_debian() {
    local packages=("${@:4}")
    [[ ! -d $1 ]] || return 0
    rm -rf "$1.partial"
    mmdebstrap --quiet --variant=extract --arch="$3" --include="${packages[*]}" "$2" "$1.partial"
    mv "$1.partial" "$1"
}

# Debian 12's qemu aborts when a forked child starts threads. Debian 13's is linked statically.
unpack_debian "$CACHE_DIR/debian-13-qemu" trixie amd64 qemu-user

# Sets `root` to a Debian system for the architecture, `triplet` to its name for compilers, and
# `qemu` to the command that runs its programs. They get the reference BLAS, which runs on any CPU
# even where OPENBLAS_CORETYPE forces OpenBLAS to use this machine's instructions.
select_target() {
    architecture=$1 root=$CACHE_DIR/debian-12-$1
    case $1 in
    amd64) triplet=x86_64-linux-gnu root=/ ;;
    arm64) triplet=aarch64-linux-gnu ;;
    armhf) triplet=arm-linux-gnueabihf ;;
    esac
    unpack_debian "$root" bookworm "$1" libblas3 liblapack3 libopenblas-pthread-dev libstdc++6 \
        libpython3.11-dev python3-minimal python3-numpy
    libraries=$root/usr/lib/$triplet
    qemu=("$CACHE_DIR/debian-13-qemu/usr/bin/qemu-${triplet%%-*}" -L "$root"
        -E "LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack")
}
