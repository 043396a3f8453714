#include "dataplane/dispatcher.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// Below this, passing a job between cores costs more than doing it.
constexpr size_t least_bytes_for_worker = 4 * KiB;
constexpr size_t packets_for_signals = 512;
constexpr size_t ip_and_udp_header_bytes = 48;

}  // namespace

size_t Dispatcher::packets_needed(const Cluster& cluster, NodeId self, size_t mtu, size_t later_members) {
  if (!cluster.member(self).may_lead()) return packets_for_signals;
  // A link with any room left may be given one more entry, as a share and as plaintext.
  const size_t per_message = limits::datagram_message_bytes / stride_for(mtu - ip_and_udp_header_bytes) + 1;
  const size_t peers = (cluster.everyone() - NodeSet{self}).size() + later_members;
  return packets_for_signals + peers * (Links::most_held + 2 * per_message);
}

Dispatcher::Dispatcher(const Cluster& cluster, NodeId self, LogId log, Links& links, std::span<WorkerRings> workers)
    : cluster_(cluster), self_(self), log_(log), links_(links), workers_(workers), jobs_at_worker_(workers.size()) {}

Capacity Dispatcher::capacity() const {
  Capacity capacity;
  const auto saturated = [](size_t jobs) { return jobs == WorkerRings::depth; };
  if (!workers_.empty() && std::ranges::all_of(jobs_at_worker_, saturated)) return capacity;
  capacity.ready.add(self_);
  if (own_jobs_ == 0) capacity.drained.add(self_);
  for (const NodeId peer : links_.peers()) {
    const size_t held = links_.to(peer)->held() + reserved_[peer.value];
    if (held < Links::most_held) capacity.ready.add(peer);
    if (held == 0) capacity.drained.add(peer);
  }
  return capacity;
}

void Dispatcher::deal(DealOrder order) {
  DealJob job{.proposal = {order.watermark, std::move(order.entry.header)},
              .secret = std::move(order.entry.secret),
              .dealing = std::move(order.entry.dealing)};
  job.head = encode_proposal(job.proposal);
  job.share_bytes = share_size(job.proposal.header, cluster_.threshold);
  job.shares.reserve(order.recipients.size());

  // A message that finds no packets is as good as lost, and the leader orders it again.
  const auto lay_out = [&](NodeId peer, MessageKind kind, size_t body_bytes) {
    auto message = links_.lay_out(label_of(kind, job.proposal, log_, cluster_.epoch), job.head.size() + body_bytes);
    if (message) reserved_[peer.value] += message->packets.size();
    return message;
  };
  for (const NodeId node : order.recipients) {
    const Member& member = cluster_.member(node);
    if (node == self_) {
      job.own_x = member.x;
      ++own_jobs_;
      continue;
    }
    if (member.votes()) {
      auto message = lay_out(node, MessageKind::accept, job.share_bytes);
      if (message) job.shares.push_back({node, member.x, std::move(*message)});
    }
    if (const std::optional<WarmFollower> follower = WarmFollower::of(member)) {
      auto message = lay_out(node, MessageKind::plain, job.secret.bytes.size());
      if (message) job.plaintexts.push_back({*follower, std::move(*message)});
    }
  }

  if (workers_.empty() || job.secret.bytes.size() < least_bytes_for_worker) {
    job.run();
    return finish(job);
  }
  const auto idlest = std::ranges::min_element(jobs_at_worker_);
  ++*idlest;
  workers_[static_cast<size_t>(idlest - jobs_at_worker_.begin())].jobs.push(std::make_unique<DealJob>(std::move(job)));
}

bool Dispatcher::collect() {
  bool collected = false;
  for (size_t worker = 0; worker < workers_.size(); ++worker) {
    while (std::optional<std::unique_ptr<DealJob>> job = workers_[worker].done.pop()) {
      --jobs_at_worker_[worker];
      finish(**job);
      collected = true;
    }
  }
  return collected;
}

void Dispatcher::finish(DealJob& job) {
  for (DealJob::ForVoter& share : job.shares) send(share.voter, std::move(share.message));
  for (DealJob::ForFollower& plaintext : job.plaintexts) send(plaintext.follower.id(), std::move(plaintext.message));
  if (job.own_x != 0) {
    --own_jobs_;
    own_accepts_.push_back({std::move(job.proposal), {Bytes(std::move(job.own_share))}});
  }
}

void Dispatcher::send(NodeId peer, OutgoingMessage message) {
  reserved_[peer.value] -= message.packets.size();
  // The link may have gone, or come back with a smaller MTU, while a worker had the job.
  Link* link = links_.to(peer);
  if (link != nullptr && message.stride <= stride_for(link->largest_datagram())) link->send(std::move(message));
}

}  // namespace sherd
