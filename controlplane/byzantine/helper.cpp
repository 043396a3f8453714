#include "controlplane/byzantine/helper.hpp"

#include "controlplane/byzantine/mender.hpp"

namespace sherd::byzantine {
namespace {

constexpr int turns_per_heartbeat = 10;
constexpr size_t longest_commitment = 1 * KiB;

}  // namespace

void Helper::take(NodeId from, WantHelp want) {
  if (want.sharings.size() > sharings_per_recovery) return around_.accuse(from, Offence::forgery);
  targets_[from].wants_help = std::move(want);
  waiting_.insert(from);
}

/// With f + 1 blinders, one is correct.
bool Helper::is_sound(NodeId target, const WantBlinds& want, NodeId blinder) const {
  const Council& council = around_.council;
  const std::vector<NodeId>& blinders = want.blinders;
  return council.has(target) && want.sharings.size() <= sharings_per_recovery &&
         blinders.size() == council.witnesses() &&
         std::ranges::adjacent_find(blinders, std::greater_equal()) == blinders.end() &&
         std::ranges::all_of(blinders, [&](NodeId node) { return council.has(node) && node != target; }) &&
         std::ranges::binary_search(blinders, blinder) && std::ranges::all_of(want.sharings, [](const Wanted& each) {
           return each.use == Use::key || each.use == Use::integer;
         });
}

void Helper::take(NodeId from, WantBlinds want) {
  if (!is_sound(from, want, around_.self)) return around_.accuse(from, Offence::forgery);
  targets_[from].wants_blinds = std::move(want);
  waiting_.insert(from);
}

void Helper::take(NodeId from, Blinds blinds) {
  const NodeId target = blinds.target;
  const auto is_short = [](const verifiable::Blind& blind) {
    return blind.commitment.bytes.size() <= longest_commitment;
  };
  if (target == around_.self || !is_sound(target, blinds.request, from) ||
      blinds.blinds.size() != blinds.request.sharings.size() || !std::ranges::all_of(blinds.blinds, is_short))
    return around_.accuse(from, Offence::false_help);
  targets_[target].blinds[from] = std::move(blinds);
  waiting_.insert(target);
}

bool Helper::poll() {
  if (around_.now < deadline()) return false;
  const auto next = waiting_.upper_bound(last_served_);
  const NodeId node = last_served_ = next != waiting_.end() ? *next : *waiting_.begin();
  serve_at_ = around_.now + around_.tuning.heartbeat / turns_per_heartbeat;
  Target& target = targets_[node];
  if (const auto want = std::exchange(target.wants_help, std::nullopt)) contribute(node, *want);
  if (const auto want = std::exchange(target.wants_blinds, std::nullopt)) deal_blinds(node, *want);
  waiting_.erase(node);
  if (const std::vector<Blinds> all = take_whole_set(target); !all.empty()) add_up(node, all.front().request, all);
  return true;
}

void Helper::contribute(NodeId target, const WantHelp& want) const {
  if (!around_.has_room_for(target)) return;
  Help help{want.ticket};
  for (const SharingId id : want.sharings) {
    const Sharing* sharing = replica_.state().now().sharing(id);
    std::optional<verifiable::Contribution>& contribution = help.contributions.emplace_back();
    if (sharing != nullptr && sharing->use == Use::key && sharing->share && sharing->share->means)
      contribution = around_.council.keys().contribute(sharing->transcript, *sharing->share, x_of(target));
  }
  around_.post.send({target}, Mending(std::move(help)));
}

void Helper::deal_blinds(NodeId target, const WantBlinds& want) {
  const Council& council = around_.council;
  std::vector<std::vector<verifiable::Blind>> dealt;
  dealt.reserve(want.sharings.size());
  for (const Wanted& each : want.sharings)
    dealt.push_back(deal_blind(vss_for(council, each.use), x_of(target), council.size(), randomness_));
  for (const NodeId node : council.everyone() - NodeSet{target}) {
    Blinds blinds{target, want};
    for (const std::vector<verifiable::Blind>& blind : dealt) blinds.blinds.push_back(blind[node.value - 1U]);
    if (node == around_.self) {
      take(node, std::move(blinds));
    } else if (around_.has_room_for(node)) {
      around_.post.send({node}, Mending(std::move(blinds)));
    }
  }
}

std::vector<Blinds> Helper::take_whole_set(Target& target) {
  for (const auto& [sender, one] : target.blinds) {
    const WantBlinds request = one.request;
    const auto has_sent = [&](NodeId blinder) {
      const auto theirs = target.blinds.find(blinder);
      return theirs != target.blinds.end() && theirs->second.request == request;
    };
    if (!std::ranges::all_of(request.blinders, has_sent)) continue;
    std::vector<Blinds> all;
    all.reserve(request.blinders.size());
    for (const NodeId blinder : request.blinders) all.push_back(std::move(target.blinds.extract(blinder).mapped()));
    return all;
  }
  return {};
}

void Helper::add_up(NodeId target, const WantBlinds& want, const std::vector<Blinds>& all) const {
  if (!around_.has_room_for(target)) return;
  BlindedHelp help{want.ticket};
  for (size_t index = 0; index < want.sharings.size(); ++index) {
    const Sharing* sharing = replica_.state().now().sharing(want.sharings[index].id);
    std::optional<verifiable::Blinded>& sum = help.sums.emplace_back();
    if (sharing == nullptr || sharing->use != want.sharings[index].use || !sharing->share) continue;
    const verifiable::Vss& vss = vss_for(around_.council, sharing->use);
    std::vector<verifiable::Blind> blinds;
    for (size_t place = 0; place < all.size(); ++place) {
      const NodeId blinder = want.blinders[place];
      blinds.push_back(all[place].blinds[index]);
      if (blinder != around_.self && !verify_blind(vss, x_of(target), x_of(around_.self), blinds.back()))
        return around_.accuse(blinder, Offence::false_help);
    }
    sum = apply_blinds(vss, sharing->share->opening, blinds);
  }
  around_.post.send({target}, Mending(std::move(help)));
}

}  // namespace sherd::byzantine
