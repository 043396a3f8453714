#include "controlplane/epochs/backup_sender.hpp"

#include "base/overloaded.hpp"

namespace sherd {
namespace {

constexpr uint64_t step_window = 2 * MiB;
constexpr uint64_t client_window = 64 * MiB;

}  // namespace

BackupSender::BackupSender(const Ballot& ballot, Reception::CallerId caller, Reception& reception, CopyLine& copy,
                           Instant now)
    : caller_(caller), reception_(reception), copy_(copy), moved_at_(now) {
  copy_.begin({ballot, false});
}

bool BackupSender::holds_clients_up() const { return queued_ >= written_ + client_window; }

bool BackupSender::poll(Instant now) {
  ControlChannel* channel = reception_.channel_to(caller_);
  if (channel == nullptr || !channel->closed().empty()) {
    end("the caller has gone");
    return true;
  }
  if (channel->backlog() < backlog_ || !holds_clients_up()) moved_at_ = now;
  const std::optional<CopyEvent> event = copy_.next_event();
  if (event) {
    std::visit(Overloaded{
                   [&](const CopiedChange& copied) { send(*channel, copied.change); },
                   [](const CopyWhole&) {},
                   [&](const CopyStopped&) { end(""); },
                   [&](const CopyFailed&) { end("it no longer leads"); },
               },
               event->body);
  }
  backlog_ = channel->backlog();
  written_ = std::max(written_, queued_ - std::min<uint64_t>(queued_, backlog_));
  if (!ended_ && now >= deadline()) end("the copy was read too slowly, and would have held clients up");
  if (!ended_) copy_.grant({written_ + step_window, written_ + client_window});
  return event || ended_;
}

void BackupSender::send(ControlChannel& channel, const Plaintext& change) {
  const size_t total = change.bytes.size();
  for (size_t offset = 0; offset < total; offset += limits::entry_bytes) {
    const size_t bytes = std::min(limits::entry_bytes, total - offset);
    channel.send(BackupPiece{{change.bytes.slice(offset, bytes)}, offset + bytes == total});
  }
  queued_ += copy_cost(total);
}

void BackupSender::end(std::string problem) {
  ended_ = true;
  copy_.order(EndCopy{});
  reception_.send(caller_, Reply{std::move(problem)});
}

}  // namespace sherd
