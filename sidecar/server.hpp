// Accepts Redis clients and serves, in turn, those that have something to do. An idle connection is never visited.
//
// While a connection waits for memory, those that hold the most and have stalled are closed.
#pragma once

#include <deque>
#include <unordered_map>

#include "sidecar/connection.hpp"

namespace sherd::sidecar {

class Server {
 public:
  Server(const SidecarSettings& settings, Listener& listener, Requester& requester, Reporter report);

  /// Returns true if it did anything.
  bool poll(Instant now);
  Instant deadline() const { return std::min(evict_at_, alarms_.empty() ? never : alarms_.front().at); }
  void on_new_users();
  size_t connections() const { return connections_.size(); }

 private:
  struct Entry {
    std::unique_ptr<Connection> connection;
    bool ready = false;
    bool has_alarm = false;
  };

  struct Alarm {
    Instant at;
    uint64_t connection = 0;
  };

  bool accept();
  void ring_alarms(Instant now);
  void serve(uint64_t id, Instant now);
  void evict_stalled(Instant now);
  void make_ready(uint64_t id);

  Listener& listener_;
  ConnectionContext context_;
  uint64_t last_id_ = 0;
  Instant evict_at_ = never;
  /// A connection is in each of these at most once. Either may name one that has since closed.
  std::deque<uint64_t> ready_;
  std::deque<Alarm> alarms_;
  std::unordered_map<uint64_t, Entry> connections_;
};

}  // namespace sherd::sidecar
