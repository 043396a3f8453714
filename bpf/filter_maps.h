// What the XDP program and its loader share. This file is both C and C++. The loader asserts that the wire's layout and
// constants here are those of link/datagram.hpp.
#pragma once

#include <linux/types.h>

enum {
  filter_queues = 64,
  filter_peers = 64,
  filter_wire_version = 1,
  filter_aead_tag_bytes = 16,
  filter_fragment_window = 1024,
  filter_signal_window = 64,
  /// How many datagrams a peer may send at once, beyond its steady allowance.
  filter_burst = 4 * filter_fragment_window,
};

enum filter_kind {
  kind_prepare = 3,
  kind_commit = 5,
  kind_accepted = 6,
  kind_last_signal = 7,
  kind_accept = 16,
  kind_plain = 17,
  kind_freight = 18,
};

struct filter_header {
  __u8 version;
  __u8 kind;
  __u16 log;
  __u32 link_id;
  __u64 sequence;
  __u64 slot;
  __u32 round;
  __u32 epoch;
  __u64 tag;
};

/// Every frame gets one, and is counted under it. Those from verdict_malformed on are drops.
enum filter_verdict {
  verdict_other,
  verdict_ip_fragment,
  verdict_steered,
  verdict_passed,
  verdict_malformed,
  verdict_unknown_link,
  verdict_forged,
  verdict_replayed,
  verdict_stale,
  verdict_flood,
  verdict_pruned,
  filter_verdicts,
};

/// Mapped into the node's memory. While `port` is zero, every frame goes to the kernel.
struct filter_settings {
  /// IPv4 uses the first word.
  __be32 host[4];
  __be16 port;
  __u8 ipv6;
  /// Without it the program only steers.
  __u8 checks;
  /// What each new datagram uses of its peer's allowance.
  __u32 datagram_cost_ns;

  // The dataplane changes these as it goes. Reading them half changed can cost a datagram, and nothing more.
  __u32 log;
  __u32 epoch;
  __u32 promised_round;
  __u32 padding;
  __u64 settled_slot;
  /// By peer: the node has every fragment before this one.
  __u64 received_below[filter_peers];
};

struct filter_sighting {
  /// One more than the sequence number, so that zero is none.
  __u64 after;
  /// The program may still be writing the last link's sightings as the loader clears them.
  __u64 link_id;
};

/// The loader sets the first three fields. The program keeps the rest without locks: one flow reaches one queue.
struct filter_link {
  __u32 open;
  __u32 id;
  __u64 key[2];

  /// The highest round that the peer has proposed in.
  __u32 proposed_round;
  /// The promise under which its accepts were first found stale, and when.
  __u32 stale_under_round;
  __u64 stale_since_ns;
  __u64 allowance_used_until_ns;
  __u64 vote_passed_at_ns;
  __u64 repeat_passed_at_ns;
  /// By sequence number, modulo the window.
  struct filter_sighting fragments[filter_fragment_window];
  struct filter_sighting signals[filter_signal_window];
};
