// Accepts Redis clients and serves, in turn, those that have something to do. An idle connection is never visited.
//
// While a connection waits for memory, those that hold the most and have stalled are closed.
#pragma once

#include <deque>
#include <unordered_map>

#include "sidecar/connection.hpp"

namespace sherd::sidecar {

class Server final : public Clientele {
 public:
  Server(const SidecarSettings& settings, Listener& listener, Requester& requester, Reporter report);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  /// Returns true if it did anything.
  bool poll(Instant now);
  Instant deadline() const;
  void on_new_users() { tell_all(&Connection::on_new_users); }

  void on_stir(const Stir& stir) { Waiter::stir_first(context_.commons, stir.awaited); }
  /// The leader may not know whom this node's blocked clients wait for.
  void on_stirs_lost() { Waiter::stir_every_first(context_.commons); }
  void on_notice(const Notice& notice);
  void on_notices_lost();
  size_t connections() const { return connections_.size(); }

  std::vector<uint64_t> client_ids() const override;
  std::optional<ClientReport> describe(uint64_t id) const override;
  size_t blocked_clients() const override;
  const Traffic& traffic() const override { return context_.traffic; }
  void dismiss(uint64_t id) override;
  bool unblock(uint64_t id, std::string_view error) override;

 private:
  struct Entry {
    std::unique_ptr<Connection> connection;
    bool ready = false;
    Instant alarm_at = never;
  };

  bool accept();
  void ring_alarms(Instant now);
  void serve(uint64_t id, Instant now);
  void evict_stalled(Instant now);
  void close(uint64_t id);
  void tell_all(void (Connection::*news)());
  void make_ready(uint64_t id);

  Listener& listener_;
  ConnectionContext context_;
  Instant now_;
  Instant evict_at_ = never;
  SessionNumber session_;
  /// A connection is here at most once, and may have since closed.
  std::deque<uint64_t> ready_;
  std::set<std::pair<Instant, uint64_t>> alarms_;
  std::unordered_map<uint64_t, Entry> connections_;
};

}  // namespace sherd::sidecar
