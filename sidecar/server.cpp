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
               Budget(transit_bytes),
               {context_.memory, Janitor(requester), [this](uint64_t id) { make_ready(id); }}} {}

Server::~Server() {
  // One that closes may wake another.
  while (!connections_.empty()) close(connections_.begin()->first);
}

Instant Server::deadline() const {
  return std::min({evict_at_, context_.commons.janitor.deadline(), alarms_.empty() ? never : alarms_.begin()->first});
}

bool Server::poll(Instant now) {
  now_ = now;
  const bool accepted = accept();
  ring_alarms(now);
  const SessionNumber before = std::exchange(session_, context_.requester.session());
  if (before != session_ && before != SessionNumber()) tell_all(&Connection::on_session_lost);
  for (const Completion& completion : context_.requester.take_completions()) {
    if (completion.connection == Janitor::connection) {
      context_.commons.janitor.complete(completion.result, now);
      continue;
    }
    connections_.at(completion.connection).connection->complete(completion.result, now);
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
  const bool tidied = context_.commons.janitor.poll(now);
  return accepted || tidied || count != 0 || !ready_.empty();
}

void Server::tell_all(void (Connection::*news)()) {
  for (auto& [id, entry] : connections_) {
    (*entry.connection.*news)();
    make_ready(id);
  }
}

void Server::on_notice(const Notice& notice) {
  const auto& subscribers = context_.commons.subscribers;
  for (const Caller& recipient : notice.recipients) {
    const auto found = subscribers.find(recipient.connection);
    if (recipient.session != context_.requester.session() || found == subscribers.end()) continue;
    connections_.at(found->second).connection->on_notice(notice);
    make_ready(found->second);
  }
}

void Server::on_notices_lost() {
  if (!context_.commons.subscribers.empty()) tell_all(&Connection::on_notices_lost);
}

std::vector<uint64_t> Server::client_ids() const {
  std::vector<uint64_t> ids;
  ids.reserve(connections_.size());
  for (const auto& [id, entry] : connections_) ids.push_back(id);
  return ids;
}

std::optional<ClientReport> Server::describe(uint64_t id) const {
  const auto found = connections_.find(id);
  return found == connections_.end() ? std::nullopt : found->second.connection->describe(now_);
}

size_t Server::blocked_clients() const {
  return static_cast<size_t>(
      std::ranges::count_if(connections_, [](const auto& entry) { return entry.second.connection->blocked(); }));
}

void Server::dismiss(uint64_t id) {
  connections_.at(id).connection->dismiss();
  make_ready(id);
}

bool Server::unblock(uint64_t id, std::string_view error) {
  make_ready(id);
  return connections_.at(id).connection->unblock(error);
}

void Server::close(uint64_t id) {
  // Taken out first, since a stream may notify as it closes.
  const auto closed = connections_.extract(id);
  alarms_.erase({closed.mapped().alarm_at, id});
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
  for (; !stalled.empty() && !context_.memory.half_free(); stalled.pop_back()) {
    close(stalled.back().second);
    ++context_.traffic.evicted_connections;
  }
}

bool Server::accept() {
  for (size_t count = 0; count < turn_accepts; ++count) {
    std::unique_ptr<Stream> stream = listener_.accept();
    if (!stream) return count != 0;
    if (connections_.size() >= context_.settings.max_connections) {
      // Clients recognise these exact words.
      stream->write(bytes_of("-ERR max number of clients reached\r\n"));
      ++context_.traffic.rejected_connections;
      continue;
    }
    const uint64_t id = ++context_.traffic.accepted_connections;
    stream->on_ready([this, id] { make_ready(id); });
    connections_[id].connection = std::make_unique<Connection>(id, std::move(stream), context_, now_);
    make_ready(id);
  }
  return true;
}

void Server::ring_alarms(Instant now) {
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    connections_.at(alarms_.begin()->second).alarm_at = never;
    make_ready(alarms_.begin()->second);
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
  const Connection::Next next = entry.connection->serve(now);
  if (next == Connection::Next::close) return close(id);
  if (next == Connection::Next::again) make_ready(id);
  const Instant deadline = entry.connection->deadline();
  if (deadline == entry.alarm_at) return;
  alarms_.erase({std::exchange(entry.alarm_at, deadline), id});
  if (deadline != never) alarms_.emplace(deadline, id);
}

}  // namespace sherd::sidecar
