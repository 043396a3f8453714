#include "tests/simulator/byzantine/plan.hpp"

namespace sherd::byzantine::simulated {
namespace {

/// A seed with real curves costs as much as ten others. It is odd, so that they take turns at KZG.
constexpr uint64_t real_every = 23;

}  // namespace

NodeSet some_of(NodeSet nodes, size_t count, SeededRandomness& random) {
  while (nodes.size() > count) {
    auto dropped = nodes.begin();
    for (uint64_t skipped = random.below(nodes.size()); skipped != 0; --skipped) ++dropped;
    nodes.remove(*dropped);
  }
  return nodes;
}

Plan::Plan(uint64_t seed, SeededRandomness& random, bool always_real)
    : real(always_real || seed % real_every == real_every / 4),
      tolerated(random.chance(0.2) ? 2 : 1),
      checking(pick(random, {Checking::commitments, Checking::quorum})),
      key_scheme(real && seed % 2 == 0 && verifiable::has_kzg() ? KeyScheme::kzg : KeyScheme::pedersen),
      checkpoint_slots(pick<uint32_t>(random, {1, 2, 2, 4, 8})),
      slack(pick(random, {32 * KiB, 128 * KiB, 64 * MiB})) {
  tuning.election_timeout = pick<Duration>(random, {100ms, 100ms, 160ms});
  tuning.heartbeat = tuning.election_timeout / 3;
  tuning.dealer_timeout = pick<Duration>(random, {300ms, 500ms});
  tick = pick<Duration>(random, {1ms, 2ms, 2ms});
  delay = tick * pick(random, {1, 1, 2, 4});
  jitter = tick * pick(random, {0, 0, 3});
  disk_latency = tick * pick(random, {1, 1, 3});
  length = real ? 400ms : random.chance(0.04) ? 3s : 600ms;

  dealers = 1 + random.below(2);
  clients_each = dealers == 1 ? 1 + random.below(2) : 1;
  second_tenant = pick(random, {0.0, 0.0, 0.5});
  veiled = pick(random, {0.0, 0.0, 0.4});
  patient = random.chance(0.5);
  longest_rest = pick<Duration>(random, {60ms, 150ms}) * dealers;
  longest_padding = pick<size_t>(random, {0, 0, 100, 3 * KiB});
  adds = overdraws = random.chance(0.5);
  draws = random.chance(0.3);

  const double share = pick(random, {0.0, 0.15, 0.3, 0.6});
  for (size_t index = 0; index < sim::dealt::fault_names.size(); ++index) {
    const auto fault = static_cast<Fault>(index);
    if (fault != Fault::damage && fault != Fault::site_loss && random.chance(share)) faults.push_back(fault);
  }
  longest_calm = pick<Duration>(random, {100ms, 200ms, 400ms});
  if (random.chance(0.25)) edition = 1;
  duels = random.chance(0.25);
  narrow = random.chance(0.3);
  draw_lies(random);
  if (random.chance(0.5)) draw_ports(random);
  if (random.chance(amnesia ? 0.5 : 0.15)) draw_exiles(random);
  if (real || !random.chance(0.003)) return;

  // With this much, a compaction and a transfer each take several steps, among other writes.
  draw_exiles(random);
  length = 3s;
  longest_padding = 200 * KiB;
  slack = std::max(slack, 4 * longest_padding);
  patient = true;
}

void Plan::draw_exiles(SeededRandomness& random) {
  exiles = true;
  if (!real) length = std::max<Duration>(length, 1200ms);
  checkpoint_slots = pick<uint32_t>(random, {1, 1, 2});
  longest_rest = 20ms;
  // Enough for the trie to fork.
  registers = pick<size_t>(random, {2, 12});
  if (liars.empty() || amnesia) return;
  for (const Lie lie : {Lie::false_manifest, Lie::false_branch}) told.at(static_cast<size_t>(lie)) = random.chance(0.5);
}

void Plan::draw_ports(SeededRandomness& random) {
  for (NodeId node(1); node.value <= size(); ++node) {
    if (!liars.contains(node) && random.chance(0.9)) ported.add(node);
  }
  loss = pick(random, {0.0, 0.0, 0.01, 0.1});
  blackouts = random.chance(0.3);
  if (random.chance(0.3)) tuning.rekey_bytes = 32 * KiB;
}

void Plan::draw_lies(SeededRandomness& random) {
  const size_t count = random.chance(0.05) ? 0 : random.chance(0.85) ? tolerated : 1;
  amnesia = count != 0 && random.chance(0.06);
  if (amnesia) faults.insert(faults.end(), 1 + faults.size() / 2, Fault::damage);
  const double share = amnesia ? 0 : pick(random, {0.05, 0.15, 0.4});
  zeal = pick(random, {0.2, 0.5, 1.0, 1.0});
  for (auto number = static_cast<size_t>(Tally::count); number < told.size(); ++number) {
    const auto lie = static_cast<Lie>(number);
    // These leave the others little room.
    const bool sweeping = lie == Lie::muteness || lie == Lie::silence || lie == Lie::garbage;
    told.at(number) =
        lie >= Lie::bad_shares ? random.chance(0.08) : count != 0 && random.chance(share / (sweeping ? 2 : 1));
  }
  if (has(Lie::withheld_coin) || has(Lie::wrong_coin)) draws = draws || random.chance(0.5);

  // This forgery needs bare shares to read, and those are dealt only while every liar attests.
  if (checking == Checking::quorum && !amnesia && count == tolerated && random.chance(0.1)) {
    told = {};
    told.at(static_cast<size_t>(Lie::forgery)) = true;
  }
  // The first primaries have the most chances.
  NodeSet candidates;
  const unsigned last = random.chance(0.7) ? tolerated + 1 : size();
  for (NodeId node(1); node.value <= last; ++node) candidates.add(node);
  liars = some_of(candidates, count, random);
}

std::string Plan::text() const {
  std::string text =
      fmt::format("f={}, {}{}{}, checkpoints every {}, timeout {} ms, {} dealers, {}{}{}{}; liars:", tolerated,
                  checking == Checking::quorum ? "quorum" : "commitments", real ? ", real" : "",
                  key_scheme == KeyScheme::kzg ? ", KZG" : "", checkpoint_slots, tuning.election_timeout / 1ms, dealers,
                  text_of_faults(), duels ? " duels" : "", narrow ? " narrow" : "", exiles ? " exiles" : "");
  for (const NodeId liar : liars) text += fmt::format(" b{}", liar.value);
  text += fmt::format(", zeal {}", zeal);
  if (!ported.empty())
    text += fmt::format(", {} ports, loss {}{}", ported.size(), loss, blackouts ? ", blackouts" : "");
  for (size_t number = 0; number < told.size(); ++number) {
    if (told.at(number)) text += fmt::format(", {}", name_of(static_cast<Lie>(number)));
  }
  return text;
}

}  // namespace sherd::byzantine::simulated
