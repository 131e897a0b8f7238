# Installs Mosquitto and MediaMTX. Source it after common.sh. Each test starts the server that it
# needs on a free loopback port, since some stop it to test an outage.
# shellcheck shell=bash
print_step "Mosquitto and MediaMTX"
install_debian_packages mosquitto
if ! command -v mediamtx >/dev/null && [[ ! -x $CACHE_DIR/mediamtx/bin/mediamtx ]]; then
    command -v micromamba >/dev/null || fail "install mediamtx, or micromamba to install it with"
    micromamba create -qy -p "$CACHE_DIR/mediamtx" -c conda-forge mediamtx
fi
export PATH=$PATH:/usr/sbin:$CACHE_DIR/mediamtx/bin
export OTD_REQUIRE_SERVERS=1 # a missing server fails its tests, instead of skipping them
