# shellcheck shell=bash
# Sourced by the benchmarks' commands. Sets $root, installs what is missing, and builds, unless only help is asked for.
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
(
  cd "$root" || exit
  source scripts/install.sh
  install_for_testing
  [[ " $* " != *" --help "* && " $* " != *" -h "* ]] || exit 0
  configure build -Dtests=true
  ninja -C build sherd sherd-node perf/split_bench perf/deal_bench
  [[ " $* " == *" --without-etcd "* ]] || (cd perf/etcd_bench && go build -buildvcs=false -o "$root/build/perf/etcd_bench")
) >&2
