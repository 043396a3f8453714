// Finds the data port's UDP datagram in an Ethernet frame.
#pragma once

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "filter_maps.h"

enum { more_fragments_or_offset = 0x3fff, most_vlan_tags = 2 };

struct vlan_tag {
  __be16 control;
  __be16 protocol;
};

struct parsed_frame {
  /// Null unless the frame is a whole datagram for the data port.
  const struct udphdr* udp;
  /// What the IP header says that it carries.
  long ip_payload_bytes;
  bool tagged;
  /// It is a piece of a datagram for our host. Only the kernel can put those together.
  bool ip_fragment;
};

static __always_inline const struct udphdr* udp_in_ipv4(const struct filter_settings* settings, const struct iphdr* ip,
                                                        const void* end, struct parsed_frame* parsed) {
  if ((const void*)(ip + 1) > end || ip->version != 4 || ip->ihl < sizeof *ip / 4) return NULL;
  if (ip->protocol != IPPROTO_UDP || ip->daddr != settings->host[0]) return NULL;
  parsed->ip_fragment = (ip->frag_off & bpf_htons(more_fragments_or_offset)) != 0;
  parsed->ip_payload_bytes = bpf_ntohs(ip->tot_len) - ip->ihl * 4L;
  return parsed->ip_fragment ? NULL : (const void*)ip + ip->ihl * 4L;
}

/// No node sends extension headers, so whatever has them is left to the kernel.
static __always_inline const struct udphdr* udp_in_ipv6(const struct filter_settings* settings,
                                                        const struct ipv6hdr* ip, const void* end,
                                                        struct parsed_frame* parsed) {
  if ((const void*)(ip + 1) > end || ip->version != 6) return NULL;
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    if (ip->daddr.in6_u.u6_addr32[word] != settings->host[word]) return NULL;
  }
  parsed->ip_fragment = ip->nexthdr == IPPROTO_FRAGMENT;
  parsed->ip_payload_bytes = bpf_ntohs(ip->payload_len);
  return ip->nexthdr == IPPROTO_UDP ? (const void*)(ip + 1) : NULL;
}

static __always_inline void parse_frame(const struct filter_settings* settings, const void* frame, const void* end,
                                        struct parsed_frame* parsed) {
  const struct ethhdr* ethernet = frame;
  const void* next = ethernet + 1;
  if (next > end) return;
  __be16 protocol = ethernet->h_proto;
#pragma unroll
  for (int tags = 0; tags < most_vlan_tags; ++tags) {
    if (protocol != bpf_htons(ETH_P_8021Q) && protocol != bpf_htons(ETH_P_8021AD)) break;
    const struct vlan_tag* tag = next;
    next = tag + 1;
    if (next > end) return;
    protocol = tag->protocol;
    parsed->tagged = true;
  }
  if (protocol != (settings->ipv6 ? bpf_htons(ETH_P_IPV6) : bpf_htons(ETH_P_IP))) return;
  const struct udphdr* udp =
      settings->ipv6 ? udp_in_ipv6(settings, next, end, parsed) : udp_in_ipv4(settings, next, end, parsed);
  if (udp != NULL && (const void*)(udp + 1) <= end && udp->dest == settings->port) parsed->udp = udp;
}
