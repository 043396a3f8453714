// The client's side of the partitioned keyspace, of a Byzantine store and of the CRDTs. It takes Redis commands, deals
// their shares straight to the voters, and gives RESP replies. Commands are linearizable across all of a tenant's
// dealers, but for those on CRDTs, which go to one replica. An error that starts with NOQUORUM means that the command
// was not applied, and UNCERTAIN that it may have been, or may still be.
//
// It reads no clock and makes no system call. It and its conversations belong to one thread.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/randomness.hpp"
#include "base/stage.hpp"
#include "client/dealer/crdt/cipher.hpp"
#include "client/dealer/export.hpp"
#include "client/dealer/settings.hpp"
#include "link/stream.hpp"

namespace sherd::dealer {

/// What one Redis connection is. Its commands take effect, and are answered, in the order in which they came. It must
/// not outlive its dealer. Once it is destroyed, a command that had no reply may take effect or not.
class Conversation {
 public:
  virtual ~Conversation() = default;

  /// Copies a command, which has at least its name. The work is done by Dealer::poll. Its deadline runs from `now`,
  /// or from when the nodes last served an earlier command of this conversation, if that is later.
  virtual void submit(std::span<const std::string_view> arguments, Instant now) = 0;
  /// So much waits already that the caller should hold further commands back. That is the only bound on them.
  virtual bool full() const = 0;
  /// The commands whose replies have yet to be added to replies().
  virtual size_t unanswered() const = 0;

  /// Whole replies end to end, one for each command, in RESP2 until HELLO 3. Valid until the next call of any kind.
  virtual std::string_view replies() const = 0;
  /// They tell nothing without the reply that comes next, so a server may save a write by waiting for that.
  virtual bool replies_can_wait() const = 0;
  /// Drops that many bytes from their front. While limits::unread_reply_bytes are left there, commands wait.
  virtual void consume(size_t bytes) = 0;
  /// `notify` runs within Dealer::poll when replies have been added. It must only take note.
  virtual void on_reply(std::function<void()> notify) = 0;

  virtual bool authenticated() const = 0;
  /// QUIT has been answered. Later commands are dropped.
  virtual bool over() const = 0;
};

class Dealer final : public Stage {
 public:
  /// Both must outlive it. Nothing is dialled before the first poll. With a replica, it needs ciphers.
  Dealer(ControlNetwork& network, Randomness& randomness, Settings settings, const MakeCiphers& make_ciphers = nullptr);
  ~Dealer() override;

  std::unique_ptr<Conversation> open();

  /// Needs an administrator's certificate, and a cluster that is not Byzantine. `done` runs once, within poll(). It
  /// fails once it has made no progress for as long as a command's deadline.
  void export_everything(std::function<void(Export)> done);

  /// What keeps it from reaching a leader, a quorum and its replica, for an operator. Empty if nothing does.
  std::string obstacle() const;
  /// Empty unless the nodes serve, and say that its replica is no member.
  std::string misnaming() const;

  bool poll(Instant now) override;
  Instant deadline() const override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sherd::dealer
