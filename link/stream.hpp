// Byte streams that never block: plain ones for RESP clients, and the authenticated control stream between nodes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/endpoint.hpp"
#include "protocol/identifiers.hpp"

namespace sherd {

/// Destroying a stream closes it. read() and write() make no system call when they are known to be pointless, so
/// they can be called every turn.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Zero when nothing has arrived, or nothing more will: see ended().
  virtual size_t read(MutableBytes into) = 0;
  /// Zero when there is no room for now. What was not taken must be offered again, and may have moved.
  virtual size_t write(ByteView bytes) = 0;

  /// A read has found that no more will come. The peer may have closed only its sending half.
  virtual bool ended() const = 0;
  /// Why neither direction works any more; empty while one may. A failed stream has also ended.
  virtual const std::string& failure() const = 0;
  virtual Address peer_address() const = 0;

  /// `notify` runs, between turns, when a read that came up short or a write that did may now get further.
  /// It must only take note.
  virtual void on_ready(std::function<void()> notify) = 0;
};

class Listener {
 public:
  virtual ~Listener() = default;
  /// Null when nobody is waiting.
  virtual std::unique_ptr<Stream> accept() = 0;
};

/// What a certificate allows. An untrusted node can never fetch a share, act as a client, or administer.
enum class Authority : uint8_t {
  untrusted_node,
  trusted_node,
  administrator,
  /// A trusted node whose certificate is signed by the recovery kit's root, under a name that is new for each use.
  recovered_node,
  /// A dealer, which reaches the partitioned records under its certificate's name and nothing else.
  tenant,
};

struct Identity {
  Authority authority = Authority::untrusted_node;
  std::string name;
  /// A member's data folder, and the epoch in which it was to join. Certificates of the first release have neither.
  std::optional<FolderId> folder;
  Epoch joined{1};

  bool is_node() const { return authority != Authority::administrator && authority != Authority::tenant; }
};

/// The control stream interface. Until its handshake is done, read() and write() drive that and move no bytes.
class ControlStream : public Stream {
 public:
  /// Null until the peer has proved an identity under this cluster's authority.
  virtual const Identity* peer() const = 0;
  /// Key material that both ends, and nobody else, derive alike. Only once peer() is known.
  virtual void export_keys(std::string_view label, ByteView context, MutableBytes out) = 0;
};

class ControlNetwork {
 public:
  virtual ~ControlNetwork() = default;
  /// Never null: a connection that cannot be made shows as the stream's failure().
  virtual std::unique_ptr<ControlStream> connect(const Endpoint& to) = 0;
  /// Null when nobody is waiting, or this end does not listen.
  virtual std::unique_ptr<ControlStream> accept() = 0;
};

}  // namespace sherd
