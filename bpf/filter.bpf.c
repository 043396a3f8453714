// Runs in the interface's driver on every frame. Datagrams for the data port are checked, and those that survive go to
// the AF_XDP socket of the queue they came in on, if it has one. All else goes to the kernel, so ARP, SSH and the
// control plane share the interface. It reads no kernel structure, so one object runs on every kernel unchanged.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "checks.bpf.h"
#include "filter_maps.h"
#include "parsing.bpf.h"
#include "siphash.bpf.h"

// DPDK's af_xdp driver looks for a map of this name.
struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __uint(max_entries, filter_queues);
  __type(key, __u32);
  __type(value, __u32);
} xsks_map SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct filter_settings);
} settings_map SEC(".maps");

/// By the peer's node id.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, filter_peers);
  __type(key, __u32);
  __type(value, struct filter_link);
} links_map SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, filter_verdicts);
  __type(key, __u32);
  __type(value, __u64);
} verdicts_map SEC(".maps");

static __always_inline enum filter_verdict judge(const struct filter_settings* settings,
                                                 const struct parsed_frame* parsed, const void* end) {
  const struct udphdr* udp = parsed->udp;
  if (udp == NULL) return parsed->ip_fragment ? verdict_ip_fragment : verdict_other;
  if (!settings->checks) return verdict_passed;

  union {
    struct filter_header fields;
    __u64 words[sizeof(struct filter_header) / sizeof(__u64)];
  } header;
  const void* payload = udp + 1;
  if (payload + sizeof header > end) return verdict_malformed;
  __builtin_memcpy(&header, payload, sizeof header);
  const long bytes = bpf_ntohs(udp->len);
  if (bytes < (long)(sizeof *udp + sizeof header + filter_aead_tag_bytes) || bytes > parsed->ip_payload_bytes ||
      parsed->ip_payload_bytes > end - (const void*)udp || header.fields.version != filter_wire_version) {
    return verdict_malformed;
  }

  const __u32 peer = header.fields.link_id & 0xff;
  struct filter_link* link = bpf_map_lookup_elem(&links_map, &peer);
  if (link == NULL || !link->open || link->id != header.fields.link_id) return verdict_unknown_link;
  if (siphash_of_four(link->key, header.words) != header.fields.tag) return verdict_forged;
  if (!kind_fits_sequence(&header.fields)) return verdict_malformed;
  return judge_authentic(settings, link, &header.fields);
}

SEC("xdp")
int sherd_filter(struct xdp_md* context) {
  const __u32 only_entry = 0;
  const struct filter_settings* settings = bpf_map_lookup_elem(&settings_map, &only_entry);
  if (settings == NULL || settings->port == 0) return XDP_PASS;
  // NOLINTBEGIN(performance-no-int-to-ptr): the kernel hands over the frame's bounds as integers.
  const void* frame = (const void*)(long)context->data;
  const void* end = (const void*)(long)context->data_end;
  // NOLINTEND(performance-no-int-to-ptr)
  struct parsed_frame parsed = {};
  parse_frame(settings, frame, end, &parsed);

  __u32 verdict = judge(settings, &parsed, end);
  int action = verdict >= verdict_malformed ? XDP_DROP : XDP_PASS;
  // The port also listens through the kernel, which takes VLANs and any queue without a socket.
  if (verdict == verdict_passed && !parsed.tagged) {
    action = (int)bpf_redirect_map(&xsks_map, context->rx_queue_index, XDP_PASS);
    if (action == XDP_REDIRECT) verdict = verdict_steered;
  }
  __u64* count = bpf_map_lookup_elem(&verdicts_map, &verdict);
  if (count != NULL) ++*count;
  return action;
}

char program_license[] SEC("license") = "Apache-2.0";
