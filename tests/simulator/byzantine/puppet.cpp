#include "tests/simulator/byzantine/puppet.hpp"

#include "controlplane/framing.hpp"

namespace sherd::byzantine::simulated {

Puppet::Puppet(Fleet& fleet, HostId host, Identity identity)
    : fleet_(fleet),
      host_(host),
      control_(fleet.network.open_control(host, std::move(identity))),
      channels_(fleet.plan.size()) {}

void Puppet::begin(Slot born) {
  session_ = {born, fleet_.random.draw<uint64_t>()};
  sequence_ = 1;
  deal(wrap("none", Begin{}));
}

void Puppet::leave() {
  sequence_ = 0;
  parcels_.clear();
  for (std::unique_ptr<ControlChannel>& channel : channels_) channel.reset();
}

Puppet::Parcels Puppet::wrap(std::string keyspace, Operation operation, std::vector<Shares> shares) {
  const Bytes body = encode(
      Body{sequence_ - 1, fleet_.random.draw<std::array<uint8_t, 16>>(), std::move(keyspace), std::move(operation)});
  shares.resize(channels_.size());
  Parcels parcels;
  for (Shares& each : shares) parcels.push_back({{session_, sequence_, body, std::move(each)}});
  return parcels;
}

void Puppet::deal(Parcels parcels, std::function<void(const Verdict&)> done) {
  parcels_ = std::move(parcels);
  done_ = std::move(done);
  repeat_at_ = fleet_.now();
}

void Puppet::repeat() {
  repeat_at_ = fleet_.now() + 120ms;
  for (size_t place = 0; place < channels_.size(); ++place) {
    std::unique_ptr<ControlChannel>& channel = channels_[place];
    if (channel == nullptr || !channel->closed().empty()) {
      channel = std::make_unique<ControlChannel>(control_->connect(sim::address_of(static_cast<HostId>(place + 1))));
      channel->set_frame_limit(dealer_frame_bytes);
      send_on(*channel, partition::Greeting{
                            .from = partition::CouncilGreeting{fleet_.council->id(), {static_cast<uint8_t>(host_)}}});
    }
    if (!waiting()) send_on(*channel, FromDealer(Ping{session_}));
    for (size_t index = 0; waiting() && index < parcels_[place].size(); ++index)
      send_on(*channel, FromDealer(parcels_[place][index]));
    channel->flush();
  }
}

void Puppet::take(const Outcome& outcome) {
  if (outcome.session != session_ || !has_session()) return;
  if (!outcome.verdict) {
    sequence_ = 0;
    parcels_.clear();
  } else if (waiting() && outcome.sequence == sequence_) {
    ++sequence_;
    parcels_.clear();
    if (done_) done_(*outcome.verdict);
  }
}

void Puppet::step() {
  if (deadline() > fleet_.now()) return;
  fleet_.network.attend(host_);
  for (const NodeId node : fleet_.council->everyone()) {
    const std::unique_ptr<ControlChannel>& channel = channels_[node.value - 1U];
    while (const std::optional<ToDealer> message = channel ? receive_on<ToDealer>(*channel) : std::nullopt) {
      const auto* outcome = std::get_if<Outcome>(&*message);
      if (outcome != nullptr && fleet_.correct.contains(node)) take(*outcome);
    }
  }
  if (has_session() && repeat_at_ <= fleet_.now()) repeat();
}

}  // namespace sherd::byzantine::simulated
