// What a seed of the Byzantine store decides before its run: the cluster, the load, the faults, who lies, and how.
#pragma once

#include "protocol/byzantine/council.hpp"
#include "tests/simulator/dealt/setting.hpp"

namespace sherd::byzantine::simulated {

using sim::HostId;
using sim::pick;
using sim::SeededRandomness;
using sim::Tally;
using sim::up_to;
using sim::dealt::Fault;

// clang-format off
/// Each is also a tally. Those from `bad_shares` on are a client's.
enum class Lie : uint8_t {
  equivocation = static_cast<uint8_t>(Tally::count), silence, censorship, untidiness, starvation, uncertified, replay,
  false_tidying,
  double_vote, withheld_vote, selective_attestation, muteness, false_pulse, twins,
  omitted_prepared, invented_prepared, false_stable, forged_new_view, overwriting,
  false_executed, false_checkpoint, false_survey, false_manifest, false_branch, false_body,
  wrong_share, forgery, wrong_answer, false_bulletin, false_expiry,
  false_help, false_sum, bad_blind, curiosity, withheld_coin, wrong_coin, bad_contribution, garbage,
  bad_shares, two_bodies, sabotage, trespass, client_garbage,
  end,
};
inline constexpr auto lie_names = std::to_array<std::string_view>({
  "equivocations", "silences", "censored batches", "untidy batches", "starved nodes", "uncertified", "replayed headers",
  "false tidyings",
  "double votes", "withheld votes", "withheld attests", "mute turns", "false pulses", "twins swapped",
  "omitted Prepared", "invented Prepared", "false Stable", "forged NewViews", "overwritten slots",
  "false Executed", "false checkpoints", "false surveys", "false manifests", "false branches", "false bodies",
  "wrong shares", "joint forgeries", "wrong answers", "false bulletins", "false expiries",
  "false help", "false sums", "bad blinds", "curious requests", "withheld coins", "wrong coin shares",
  "bad contributions", "garbage",
  "dealt bad shares", "dealt two bodies", "dealt bad masks", "trespasses", "dealt garbage",
});

/// What correct nodes and dealers were seen to do. Those that start with `caught` are in the order of Offence.
enum class Feat : uint8_t {
  view_change = static_cast<uint8_t>(Lie::end), fetched_body, caught_up, vssr_recovery, blinded_key, blinded_integer,
  bare_write, redeal, bare_fold, committed_fold, expiry, threshold_coin, agreed_coin, compaction, denial, permission,
  liar_deposed, bare_forgery, coin_despite_liars, deal_refused, masks_bypassed, complaint, sum_ranked,
  ferried, fallback,
  caught_equivocating, caught_forging, caught_by_share, caught_by_answer, caught_by_help, caught_by_coin,
  caught_by_state,
  any_seed, real_seed, kzg_seed,
  end,
};
inline constexpr auto feat_names = std::to_array<std::string_view>({
  "view changes", "bodies fetched", "decisions resent", "VSSR recoveries", "keys by blinding", "sums by blinding",
  "bare writes", "redeals", "bare folds", "committed folds", "expiries", "threshold coins", "agreed coins",
  "compactions", "denials", "permissions",
  "liars deposed", "bare forgeries", "coins despite liars", "deals refused", "bad masks bypassed", "complaints",
  "sums ranked", "cargoes ferried", "stream fallbacks",
  "caught: two votes", "caught: forgery", "caught: share", "caught: answer", "caught: help", "caught: coin",
  "caught: state",
  "seeds", "real seeds", "KZG seeds",
});
// clang-format on
static_assert(lie_names.size() == static_cast<size_t>(Lie::end) - static_cast<size_t>(Tally::count));
static_assert(feat_names.size() == static_cast<size_t>(Feat::end) - static_cast<size_t>(Lie::end));

inline std::string_view name_of(Lie lie) {
  return lie_names.at(static_cast<size_t>(lie) - static_cast<size_t>(Tally::count));
}

/// Of these, at random.
NodeSet some_of(NodeSet nodes, size_t count, SeededRandomness& random);
inline NodeId one_of(NodeSet nodes, SeededRandomness& random) { return *some_of(nodes, 1, random).begin(); }

struct Plan : sim::dealt::Setting {
  Plan(uint64_t seed, SeededRandomness& random, bool always_real);
  using Setting::has;
  bool has(Lie lie) const { return told[static_cast<size_t>(lie)]; }
  unsigned size() const { return 3 * tolerated + 1; }
  std::string text() const;

  /// Otherwise it has the toy suite.
  bool real = false;
  /// That is f.
  unsigned tolerated = 1;
  Checking checking = Checking::commitments;
  KeyScheme key_scheme = KeyScheme::pedersen;
  uint32_t checkpoint_slots = 0;
  size_t slack = 0;
  uint8_t edition = newest_edition;
  /// One primary after another is cut off, just as it or a backup commits.
  bool duels = false;
  /// Each dealer is cut off from up to f nodes, and not the same for long.
  bool narrow = false;
  /// One correct node after another is away for long enough that it must fetch the state.
  bool exiles = false;

  /// Those with a data port. A liar has none, since the mask works on streams.
  NodeSet ported;
  double loss = 0;
  /// Datagrams between some of them stop for a while, or for good.
  bool blackouts = false;

  NodeSet liars;
  /// The liars tell no lies. Their disks are damaged or wiped, and they must still catch up.
  bool amnesia = false;
  std::array<bool, static_cast<size_t>(Lie::end)> told{};
  /// The share of their chances that the liars take.
  double zeal = 1;

 private:
  void draw_exiles(SeededRandomness& random);
  void draw_ports(SeededRandomness& random);
  void draw_lies(SeededRandomness& random);
};

}  // namespace sherd::byzantine::simulated
