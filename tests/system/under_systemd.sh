#!/usr/bin/env bash
# Run by scripts/test-package in a root that it has booted, with the .deb installed and a network of its own.
# Starts a cluster from the packaged units, a namespace for each node, and then reloads, kills and stops its nodes.
set -euo pipefail
[ "$(systemd-detect-virt --container)" = systemd-nspawn ] || { echo "Run scripts/test-package systemd." >&2 && exit 2; }
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 60 -u "sherd-node*"; sherd status --cluster cluster' ERR
cd /root

names=(t1 u1 u2 u3 u4)
declare -A unit=([t1]=sherd-node@t1 [u1]=sherd-node@u1 [u2]=sherd-node-filter@u2 [u3]=sherd-node-af_xdp@u3 [u4]=sherd-node@u4)

eventually() {
  for _ in {1..150}; do
    if "$@"; then return; fi
    sleep 0.2
  done
  return 1
}
whole() { [[ $(sherd status --cluster cluster) == *"can take 1 more failure"* ]]; }
counted() { sherd status --cluster cluster --json | jq -e ".nodes[] | select(.name == \"$1\") | .counters.$2 > 0" >/dev/null; }
property() { systemctl show --value --property "$2" "${unit[$1]}"; }
restarted() { [ "$(property "$1" NRestarts) $(property "$1" ActiveState)" = "1 active" ]; }
redis() { REDISCLI_AUTH=$(cat cluster/password) redis-cli -e -s /run/sherd/t1/redis.sock "$@"; }

ip link add lan type bridge
ip address add 192.0.2.1/24 dev lan
ip link set lan up
host=10
for name in "${names[@]}"; do
  address=192.0.2.$((++host))
  ip netns add "$name"
  ip link add "$name" type veth peer name eth0 netns "$name"
  ip link set "$name" master lan up
  ip -n "$name" address add "$address/24" dev eth0
  ip -n "$name" link set eth0 up
  ip -n "$name" link set lo up
  mkdir -p "/run/systemd/system/${unit[$name]}.service.d"
  printf '[Service]\nNetworkNamespacePath=/run/netns/%s\n' "$name" >"/run/systemd/system/${unit[$name]}.service.d/host.conf"

  printf '[[node]]\nname = "%s"\ncontrol = "%s:7411"\ndata = "%s:7443"\n' "$name" "$address" "$address"
  if [ "$name" = t1 ]; then echo 'trusted = true'; else echo "provider = \"$name\""; fi
  if [ "$name" = u3 ]; then printf 'dataplane = "af_xdp"\ndevice = "eth0"\n'; fi
done >hosts.toml
sherd init cluster --from hosts.toml
sed -i '/^\[resp\]/a socket = "/run/sherd/t1/redis.sock"' cluster/t1/node.toml
sed -i '/^\[data\]/a device = "eth0"\nfilter = true' cluster/u2/node.toml

systemctl daemon-reload
for name in "${names[@]}"; do
  mv "cluster/$name" /var/lib/sherd/
  timeout 60 systemctl enable --now "${unit[$name]}"
  [ "$(stat -c %U "/var/lib/sherd/$name/node.toml")" = sherd ]
  grep -qP "^Uid:\t$(id -u sherd)\t" "/proc/$(property "$name" MainPID)/status"
done
grep -qP '^CapEff:\t0+$' "/proc/$(property t1 MainPID)/status"
eventually whole
redis set greeting hello
eventually counted u2 xdp_passed
eventually counted u3 xdp_steered

for name in "${names[@]}"; do
  before=$(property "$name" MainPID)
  systemctl reload "${unit[$name]}"
  eventually whole
  [ "$(property "$name" MainPID)" = "$before" ]
  kill -KILL "$before"
  eventually restarted "$name"
  eventually whole
done
[ "$(redis get greeting)" = hello ]
sherd credentials rotate --all-nodes --cluster cluster
eventually whole

for name in "${names[@]}"; do
  systemctl stop "${unit[$name]}"
  [ "$(property "$name" Result)" = success ]
done
