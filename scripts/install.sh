# shellcheck shell=bash
# Sourced by the other scripts, from the project's root. Installs only what is missing, and says so first.

# Or else ccache keeps nothing that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
# Or else it preprocesses each file that it lacks, before the compiler does so again.
export CCACHE_DEPEND=1

base_packages=(
  ccache g++ libcli11-dev libcpp-httplib-dev libfmt-dev libisal-dev libjemalloc-dev liblua5.1-0-dev libsodium-dev
  libspdlog-dev libsqlite3-dev libssl-dev libtomlplusplus-dev liburing-dev libxxhash-dev lua-bitop-dev lua-cjson-dev
  liblzf-dev meson ninja-build nlohmann-json3-dev pkgconf python3
)
build_packages=("${base_packages[@]}" clang-19 iproute2 libbpf-dev libdpdk-dev libipsec-mb-dev redis-tools)
test_packages=(
  ca-certificates catch2 dpkg-dev e2fsprogs groff-base libgfshare-dev libhiredis-dev librapidcheck-dev libsimde-dev
  mount nftables openssl python3-venv redis-server spin sqlite3 systemd util-linux zsh
)
sanitizer_packages=(libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-22 git shellcheck)

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. The equivalents of these are needed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  local as_root=()
  if [ "$(id -u)" -ne 0 ]; then
    as_root=(sudo)
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
  fi
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Debian has no blst, which KZG needs. Cargo fetches its makers' crate, and checks it against the lock file.
fetch_blst() {
  local pin=sharing/verifiable/blst folder work status=0
  folder=.cache/blst-$(sed -n 's/^blst = "=\(.*\)"$/\1/p' $pin/Cargo.toml)
  [ ! -d "$folder" ] || return 0
  if ! command -v cargo >/dev/null; then
    # Debian 12's cargo is too old for these crates, and its newer one has another name.
    local cargo=cargo
    ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release || cargo="cargo-web"
    (install_packages ca-certificates $cargo) || return
  fi
  echo "Fetching blst from its crate into $folder" >&2
  mkdir -p .cache && work=$(mktemp -d .cache/fetching.XXXXXX) || return
  cargo vendor --quiet --locked --manifest-path $pin/Cargo.toml "$work" >/dev/null &&
    { mv -T "$work/blst/blst" "$folder" || [ -d "$folder" ]; } || status=1
  rm -rf "$work"
  # So that folders which were set up without it look again.
  [ $status -ne 0 ] || touch sharing/verifiable/meson.build
  return $status
}

fetch_blst_if_possible() { fetch_blst || echo "Going on without blst, so this build will have no KZG commitments." >&2; }

install_for_running() {
  install_packages "${build_packages[@]}"
  fetch_blst_if_possible
}

# Installing its package would start a Prometheus server.
unpack_promtool() {
  if command -v promtool >/dev/null || [ -x .cache/promtool ] || ! command -v apt-get >/dev/null; then return; fi
  echo "Unpacking promtool from Debian's prometheus into .cache" >&2
  mkdir -p .cache
  (
    cd .cache || exit
    apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components 3 ./usr/bin/promtool
    rm prometheus_*.deb
  )
}

install_for_testing() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  command -v go >/dev/null || install_packages golang-go
  unpack_promtool
  fetch_blst
  if ! cmp -s tests/requirements.txt .venv/requirements.txt; then
    echo "Installing into .venv: $(xargs <tests/requirements.txt)" >&2
    python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
  fi
}

install_for_linting() {
  install_for_testing
  install_packages "${lint_packages[@]}"
}

install_for_sanitizing() {
  install_for_testing
  install_packages "${sanitizer_packages[@]}"
}

# configure FOLDER [MESON OPTIONS]: sets the folder up, or changes those options if it exists.
configure() {
  local folder=$1 output
  shift
  if [ ! -f "$folder/build.ninja" ]; then
    output=$(meson setup "$folder" "$@" 2>&1) || { echo "$output" >&2 && exit 1; }
  elif [ $# -gt 0 ]; then
    # A folder does not know an option that is newer than it until it is regenerated.
    meson configure "$folder" "$@" >/dev/null || { ninja -C "$folder" build.ninja >&2 && meson configure "$folder" "$@"; }
  fi
}

# configure_sanitized FOLDER SANITIZERS COMPILER_FLAGS [MESON OPTIONS]: a clang build that stops at the first report.
# DPDK is left out: it is not instrumented, so the sanitizers would see neither its buffers nor its locks.
configure_sanitized() {
  local folder=$1 sanitizers=$2 flags=$3
  shift 3
  [ -f "$folder/build.ninja" ] || CC="ccache clang-19" CXX="ccache clang++-19" configure "$folder" \
    -Db_sanitize="$sanitizers" -Db_lundef=false -Doptimization=1 -Dwerror=false -Ddpdk=disabled -Dbpf=disabled \
    -Dcpp_args="${flags:+$flags }-fno-sanitize-recover=all -gline-tables-only" "$@"
  export UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
}
