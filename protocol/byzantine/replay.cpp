#include "protocol/byzantine/replay.hpp"

#include "base/overloaded.hpp"

namespace sherd::byzantine {
namespace {

template <typename Vote>
void keep_latest(std::map<Slot, Vote>& votes, Vote vote) {
  const auto [place, fresh] = votes.try_emplace(vote.slot, vote);
  if (!fresh && vote.view > place->second.view) place->second = std::move(vote);
}

}  // namespace

void Replay::take(Note note) {
  used = true;
  std::visit(Overloaded{
                 [&](Deposit& deposit) {
                   std::optional<Body> body = decode<Body>(deposit.body);
                   body ? void(vault.put({std::move(deposit), std::move(*body)})) : take_loss();
                 },
                 [&](Entered& entered) { view = std::max(view, entered.view); },
                 [&](Accepted& vote) {
                   view = std::max(view, vote.view);
                   keep_latest(accepted, std::move(vote));
                 },
                 [&](Prepared& vote) { keep_latest(prepared, std::move(vote)); },
                 [&](Executed& slot) { executed.try_emplace(slot.slot, slot); },
                 [&](Stable& proof) {
                   if (proof.slot > stable.slot) stable = std::move(proof);
                 },
                 [&](Mended& share) { mended.emplace(share.after, share); },
                 [&](Accusations& all) { accusations = std::move(all); },
                 [&](SnapshotBegin&) {
                   abandon_loading();
                   loading_.emplace();
                   whole_ = true;
                 },
                 [&](SnapshotEntries& piece) {
                   if (!loading_) loading_.emplace();
                   for (Entry& entry : piece.entries) loading_->put(std::move(entry));
                 },
                 [&](SnapshotEnd& end) {
                   if (loading_ && whole_) {
                     snapshot = {std::move(end.core), *loading_};
                     remains_ = {};
                     damaged = false;
                   }
                   abandon_loading();
                 },
             },
             note);
}

void Replay::take_loss() {
  used = damaged = true;
  whole_ = false;
}

void Replay::abandon_loading() {
  if (loading_ && !whole_) remains_ = *loading_;
  loading_.reset();
  whole_ = false;
}

Trie Replay::take_remains() {
  abandon_loading();
  return std::exchange(remains_, {});
}

}  // namespace sherd::byzantine
