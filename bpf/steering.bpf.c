// Runs in the interface's driver on every frame. Whole IPv4 UDP datagrams for the data port go to the AF_XDP socket
// of the queue they came in on. All else goes to the kernel, so ARP, SSH and the control plane share the interface.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "steering_maps.h"

enum { more_fragments_or_offset = 0x3fff };

// DPDK's af_xdp driver looks for a map of this name.
struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __uint(max_entries, steering_queues);
  __type(key, __u32);
  __type(value, __u32);
} xsks_map SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct steering_target);
} target_map SEC(".maps");

/// The UDP header, if the frame is an unfragmented datagram for `target`.
static __always_inline const struct udphdr* datagram_for(const struct steering_target* target, const void* frame,
                                                         const void* end) {
  const struct ethhdr* ethernet = frame;
  const struct iphdr* ip = (const void*)(ethernet + 1);
  if ((const void*)(ip + 1) > end || ethernet->h_proto != bpf_htons(ETH_P_IP)) return NULL;
  if (ip->version != 4 || ip->ihl < sizeof *ip / 4 || ip->protocol != IPPROTO_UDP) return NULL;
  if (ip->daddr != target->host || (ip->frag_off & bpf_htons(more_fragments_or_offset)) != 0) return NULL;
  const struct udphdr* udp = (const void*)ip + ip->ihl * 4L;
  if ((const void*)(udp + 1) > end || udp->dest != target->port) return NULL;
  return udp;
}

SEC("xdp")
int sherd_steering(struct xdp_md* context) {
  const __u32 only_entry = 0;
  const struct steering_target* target = bpf_map_lookup_elem(&target_map, &only_entry);
  if (target == NULL || target->port == 0) return XDP_PASS;
  if (datagram_for(target, (void*)(long)context->data, (void*)(long)context->data_end) == NULL) return XDP_PASS;
  // A queue without a socket loses nothing: the port also listens through the kernel.
  return (int)bpf_redirect_map(&xsks_map, context->rx_queue_index, XDP_PASS);
}

char program_license[] SEC("license") = "Apache-2.0";
