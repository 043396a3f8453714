// Lies about what has gone before: in a change of view, and to a node that is catching up.
#include "tests/simulator/byzantine/cabal.hpp"
#include "tests/simulator/byzantine/garbage.hpp"

namespace sherd::byzantine::simulated {
namespace {

void spoil_bytes(Bytes& bytes) {
  Buffer copy;
  copy.append(bytes.view());
  if (copy.empty()) return;
  copy.data()[copy.size() - 1] ^= 1;
  bytes = Bytes(std::move(copy));
}

}  // namespace

bool Cabal::twist(const Word& word, ViewChange& change) {
  if (tell(Lie::omitted_prepared)) {
    change.prepared.clear();
    if (random_.chance(0.5)) change.stable = {};
  }
  if (tell(Lie::invented_prepared)) {
    if (change.prepared.empty()) change.prepared.push_back({.slot = change.stable.slot + 1});
    for (Prepared& prepared : change.prepared) {
      prepared.view = change.view - 1;
      prepared.batch = {};
      // Otherwise they are true signatures, of something else.
      if (random_.chance(0.7))
        prepared.endorsements =
            fake_quorum(Prepare{prepared.view, prepared.slot, prepared.batch.digest()}.statement(council_));
    }
  }
  const Slot stable = change.stable.slot;
  twist(word, change.stable);
  if (change.stable.slot != stable) change.prepared.clear();
  return true;
}

/// Each way leaves out what some node has prepared.
void Cabal::forge(NewView& opening, NodeId primary) {
  ViewChange blank{opening.view};
  blank.by = endorse(primary, blank.statement(council_));
  const auto is_stale = [&](const ViewChange& change) { return change.view < opening.view; };
  enum Way : uint8_t { trim, repeat, too_few, stale };
  const Way way = pick(random_, {trim, repeat, too_few, stale});
  if (way == too_few) opening.changes = {blank};
  for (ViewChange& change : opening.changes) {
    if (way == trim) change.prepared.clear();
    if (way == repeat) change = blank;
    if (way != stale) continue;
    const auto earlier = std::ranges::find_if(
        changes_, [&](const ViewChange& each) { return is_stale(each) && each.by.node == change.by.node; });
    if (earlier != changes_.end()) change = *earlier;
  }
}

bool Cabal::twist(const Word& word, NewView& opening) {
  if (tell(Lie::silence) || (shunned_.contains(word.to) && tell(Lie::starvation))) return false;
  std::set<Slot> prepared;
  // The liars' own are rewritten for each receiver, so that each may begin the view with other slots.
  for (ViewChange& change : opening.changes) {
    for (const Prepared& each : change.prepared) prepared.insert(each.slot);
    const NodeId signer = change.by.node;
    if (!plan_.liars.contains(signer) || random_.chance(0.3)) continue;
    twist(word, change);
    change.by = endorse(signer, change.statement(council_));
  }
  if (tell(Lie::forged_new_view)) forge(opening, word.from.self());
  if (prepared.empty() || !tell(Lie::overwriting)) return true;
  const bool first = random_.chance(0.5);
  if (first) send(word, opening);
  for (const Slot slot : prepared) {
    send(word, PrePrepare{opening.view, slot});
    back(word.to, {opening.view, slot});
  }
  return !first;
}

bool Cabal::twist(const Word&, Checkpoint& checkpoint) {
  if (!tell(Lie::false_checkpoint)) return true;
  checkpoint.state = {1};
  if (random_.chance(0.3))
    checkpoint.slot = checkpoint.slot + pick<uint64_t>(random_, {1, plan_.checkpoint_slots, 1000});
  return true;
}

bool Cabal::twist(const Word&, Stable& stable) {
  if (!tell(Lie::false_stable, 0.5)) return true;
  if (random_.chance(0.7)) stable.slot = stable.slot + council_.window();
  stable.state = {1};
  if (random_.chance(0.7)) stable.endorsements = fake_quorum(Checkpoint{stable.slot, stable.state}.statement(council_));
  return true;
}

bool Cabal::twist(const Word& word, Executed& executed) {
  if (shunned_.contains(word.to) && tell(Lie::starvation)) return false;
  if (!tell(Lie::false_executed)) return true;
  if (executed.coins.threshold) executed.coins.threshold = Digest{1};
  if (executed.coins.agreed) executed.coins.agreed = Digest{1};
  if (!executed.coins.threshold && !executed.coins.agreed) executed.batch = {};
  return true;
}

bool Cabal::twist(const Word&, FetchedBody& fetched) {
  if (tell(Lie::false_body)) spoil_bytes(fetched.body);
  return true;
}

bool Cabal::twist(const Word& word, Manifest& manifest) {
  twist(word, manifest.stable);
  if (!tell(Lie::false_manifest)) return true;
  if (random_.chance(0.3)) {
    manifest.root = {};
  } else {
    scramble(manifest.core, random_);
  }
  return true;
}

/// No digest covers shares, so these pass every check of a branch.
void Cabal::plant_shares(const Entry& entry) {
  if (const Sharing* sharing = entry.sharing()) sharing->share.emplace();
  const Record* record = entry.record();
  if (record == nullptr || record->key != SharingId{}) return;
  for (const BareTerm& term : record->bare) term.share = Element{7};
  Buffer body(record->body_bytes);
  random_.fill(body.span());
  record->body = Bytes(std::move(body));
}

bool Cabal::twist(const Word&, Branches& branches) {
  if (branches.branches.empty() || !tell(Lie::false_branch)) return true;
  if (random_.chance(0.5)) {
    scramble(branches.branches[random_.below(branches.branches.size())], random_);
    return true;
  }
  for (const Branch& branch : branches.branches) {
    for (const Entry& entry : branch.leaf) plant_shares(entry);
  }
  return true;
}

}  // namespace sherd::byzantine::simulated
