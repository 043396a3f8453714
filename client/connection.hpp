// One connection to a server that speaks the Redis protocol, from the lookup of its name onwards. It never blocks, and
// its poller is readable whenever `receive` or `flush` has work. An Error from either means that it is over.
#pragma once

#include <initializer_list>
#include <optional>

#include "client/lookup.hpp"
#include "client/options.hpp"
#include "client/reply.hpp"
#include "client/tls.hpp"

namespace sherd::client {

/// The arguments of a command, encoded, without the count that goes before them.
struct Words {
  std::string bytes;
  size_t count = 0;

  Words() = default;
  Words(std::initializer_list<std::string_view> words);
  void add(std::string_view word);
};

class Connection {
 public:
  /// `turn` chooses which of a name's addresses is tried first.
  Connection(const NodeAddress& address, const TlsContext& tls, const Poller& poller, size_t turn = 0);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Queues one command: `head`, then `tail`. With TLS nothing leaves until the server is verified.
  void send(const Words& head, const Words& tail = {});
  void flush();
  size_t unsent_bytes() const { return plaintext_.size() + output_.size() - sent_; }

  /// Replies that came before an Error can still be taken.
  void receive();
  std::optional<Reply> take_reply() { return reader_.take(); }

  /// Whether the other end has shown life since this was last asked.
  bool take_sign_of_life() { return std::exchange(alive_, false); }

 private:
  void dial(const sockaddr* address, socklen_t length);
  void dial_next();
  bool establish();
  void decrypt(std::span<char> space);

  const Poller& poller_;
  size_t turn_;
  std::optional<Lookup> lookup_;
  std::deque<Address> untried_;
  Descriptor socket_;
  std::optional<Watch> watch_;
  bool established_ = false;
  std::optional<TlsSession> tls_;
  /// Waits to be encrypted.
  std::string plaintext_;
  std::string output_;
  size_t sent_ = 0;
  bool congested_ = false;
  bool alive_ = false;
  /// Not on the stack, since the application's threads may have small ones.
  std::vector<char> space_;
  ReplyReader reader_;
};

}  // namespace sherd::client
