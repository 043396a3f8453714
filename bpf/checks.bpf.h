// The rules for a datagram whose clear header has passed its SipHash, and so was written by the link's peer. Anyone who
// has seen it can send it again, with any body.
#pragma once

#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "filter_maps.h"

enum {
  one_needless_repeat_every_ns = 2000000,
  stale_for_ns = 1000000000,
  hear_each_voter_every_ns = 1000000,
};

static __always_inline bool is_fragment(const struct filter_header* header) { return header->sequence >> 63 == 0; }

static __always_inline bool kind_fits_sequence(const struct filter_header* header) {
  return is_fragment(header) ? header->kind >= kind_accept && header->kind <= kind_freight
                             : header->kind <= kind_last_signal;
}

static __always_inline bool is_of_followed_log(const struct filter_settings* settings,
                                               const struct filter_header* header) {
  return header->log == settings->log && header->epoch == settings->epoch;
}

/// Holding a deposed leader's accepts back also stalls its window, so it sends few. But its link delivers nothing
/// further until they are acknowledged, so they are let through after a while, or as soon as it campaigns again.
static __always_inline bool is_stale(const struct filter_settings* settings, struct filter_link* link,
                                     const struct filter_header* header, __u64 now) {
  if (!is_of_followed_log(settings, header)) return false;
  const bool proposes = is_fragment(header) || header->kind == kind_prepare || header->kind == kind_commit;
  if (proposes && header->round > link->proposed_round) link->proposed_round = header->round;
  const __u32 promised = settings->promised_round;
  if (!is_fragment(header) || link->proposed_round >= promised) return false;
  if (link->stale_under_round != promised) {
    link->stale_under_round = promised;
    link->stale_since_ns = now;
  }
  return now - link->stale_since_ns < stale_for_ns;
}

/// The generic cell rate algorithm.
static __always_inline bool take_allowance(const struct filter_settings* settings, struct filter_link* link,
                                           __u64 now) {
  const __u64 cost = settings->datagram_cost_ns;
  const __u64 used_until = link->allowance_used_until_ns > now ? link->allowance_used_until_ns : now;
  if (used_until - now > cost * filter_burst) return false;
  link->allowance_used_until_ns = used_until + cost;
  return true;
}

/// A fragment that the node may lack always passes, or replays of its header could crowd out the real one for good.
/// One that it has shows that a receipt was lost, and earns another. Failing that, a heartbeat brings one.
static __always_inline bool is_useful_repeat(const struct filter_settings* settings, struct filter_link* link,
                                             const struct filter_header* header, __u64 now) {
  if (!is_fragment(header)) return false;
  if (header->sequence >= settings->received_below[header->link_id % filter_peers]) return true;
  if (now - link->repeat_passed_at_ns < one_needless_repeat_every_ns) return false;
  link->repeat_passed_at_ns = now;
  return true;
}

/// A vote also carries its link's receipt and shows that the voter lives, so some always get through.
static __always_inline bool is_surplus_vote(const struct filter_settings* settings, struct filter_link* link,
                                            const struct filter_header* header, __u64 now) {
  if (header->kind != kind_accepted || !is_of_followed_log(settings, header)) return false;
  const __u64 settled = settings->settled_slot;
  const bool decides_nothing = settled != 0 && header->round == settings->promised_round && header->slot <= settled;
  if (decides_nothing && now - link->vote_passed_at_ns < hear_each_voter_every_ns) return true;
  link->vote_passed_at_ns = now;
  return false;
}

/// Each sequence number is charged to the allowance once at most, so neither forgeries nor replays can use it up.
static __always_inline enum filter_verdict judge_authentic(const struct filter_settings* settings,
                                                           struct filter_link* link,
                                                           const struct filter_header* header) {
  const __u64 now = bpf_ktime_get_ns();
  if (is_stale(settings, link, header, now)) return verdict_stale;
  const __u64 after = (header->sequence & ~(1ULL << 63)) + 1;
  struct filter_sighting* sighting = is_fragment(header) ? &link->fragments[header->sequence % filter_fragment_window]
                                                         : &link->signals[header->sequence % filter_signal_window];
  const __u64 seen = sighting->link_id == header->link_id ? sighting->after : 0;
  if (after < seen) return verdict_replayed;
  if (after == seen) return is_useful_repeat(settings, link, header, now) ? verdict_passed : verdict_replayed;
  if (!take_allowance(settings, link, now)) return verdict_flood;
  sighting->after = after;
  sighting->link_id = header->link_id;
  return is_surplus_vote(settings, link, header, now) ? verdict_pruned : verdict_passed;
}
