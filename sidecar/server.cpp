#include "sidecar/server.hpp"

#include <algorithm>

namespace sherd::sidecar {
namespace {

constexpr size_t read_space_bytes = 64 * KiB;
constexpr size_t turn_accepts = 64;
constexpr size_t turn_connections = 256;
constexpr size_t turn_bytes = 2 * MiB;
/// Enough to keep the leader's pipeline full, and little for a small request to queue behind.
constexpr size_t transit_bytes = 32 * MiB;
constexpr Duration longest_stall = 2s;
constexpr Duration eviction_interval = 250ms;

}  // namespace

Server::Server(const SidecarSettings& settings, Listener& listener, Requester& requester, Reporter report)
    : listener_(listener),
      context_{settings,
               requester,
               std::move(report),
               Buffer(read_space_bytes),
               Budget(settings.client_memory),
               Budget(transit_bytes)} {}

bool Server::poll(Instant now) {
  const bool accepted = accept();
  ring_alarms(now);
  for (const Completion& completion : context_.requester.take_completions()) {
    connections_.at(completion.connection).connection->complete(completion.result);
    make_ready(completion.connection);
  }
  const size_t count = std::min(ready_.size(), turn_connections);
  context_.work_bytes = 0;
  for (size_t served = 0; served < count && context_.work_bytes < turn_bytes; ++served) {
    const uint64_t id = ready_.front();
    ready_.pop_front();
    serve(id, now);
  }
  evict_stalled(now);
  for (const Budget* budget : {&context_.memory, &context_.transit}) {
    if (const std::optional<uint64_t> next = budget->next()) make_ready(*next);
  }
  return accepted || count != 0 || !ready_.empty();
}

void Server::on_new_users() {
  for (auto& [id, entry] : connections_) {
    entry.connection->on_new_users();
    make_ready(id);
  }
}

void Server::evict_stalled(Instant now) {
  // At intervals, since this visits every connection.
  const bool due = now >= evict_at_;
  if (due) evict_at_ = never;
  if (!context_.memory.exhausted()) return;
  evict_at_ = std::min(evict_at_, now + eviction_interval);
  if (!due) return;
  std::vector<std::pair<size_t, uint64_t>> stalled;
  for (const auto& [id, entry] : connections_) {
    if (entry.connection->stalled_since() <= now - longest_stall)
      stalled.emplace_back(entry.connection->memory_bytes(), id);
  }
  std::ranges::sort(stalled);
  for (; !stalled.empty() && !context_.memory.half_free(); stalled.pop_back())
    connections_.extract(stalled.back().second);
}

bool Server::accept() {
  for (size_t count = 0; count < turn_accepts; ++count) {
    std::unique_ptr<Stream> stream = listener_.accept();
    if (!stream) return count != 0;
    if (connections_.size() >= context_.settings.max_connections) {
      // Clients recognise these exact words.
      stream->write(bytes_of("-ERR max number of clients reached\r\n"));
      continue;
    }
    const uint64_t id = ++last_id_;
    stream->on_ready([this, id] { make_ready(id); });
    connections_[id].connection = std::make_unique<Connection>(id, std::move(stream), context_);
    make_ready(id);
  }
  return true;
}

void Server::ring_alarms(Instant now) {
  for (; !alarms_.empty() && alarms_.front().at <= now; alarms_.pop_front()) {
    const auto found = connections_.find(alarms_.front().connection);
    if (found == connections_.end()) continue;
    found->second.has_alarm = false;
    make_ready(found->first);
  }
}

void Server::make_ready(uint64_t id) {
  const auto found = connections_.find(id);
  if (found != connections_.end() && !std::exchange(found->second.ready, true)) ready_.push_back(id);
}

void Server::serve(uint64_t id, Instant now) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return;
  Entry& entry = found->second;
  entry.ready = false;
  switch (entry.connection->serve(now)) {
    case Connection::Next::wait:
      break;
    case Connection::Next::again:
      make_ready(id);
      break;
    case Connection::Next::linger:
      if (!std::exchange(entry.has_alarm, true)) alarms_.push_back({now + linger_silence, id});
      break;
    case Connection::Next::close:
      // Taken out first, since a stream may notify as it closes.
      connections_.extract(found);
      break;
  }
}

}  // namespace sherd::sidecar
