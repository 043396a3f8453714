#include "cli/switchboard.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "link/tls/certificates.hpp"
#include "link/tls/tls_stream.hpp"
#include "node/config/credential_files.hpp"

namespace sherd::cli {
namespace {

constexpr size_t longest_refusal = 300;
constexpr Duration keep_alive_every = 1s;

}  // namespace

Call::Call(Callee callee, const ClusterId& cluster, ControlNetwork& network, Instant now)
    : callee_(std::move(callee)),
      cluster_(cluster),
      channel_(network.connect(callee_.address)),
      keep_alive_at_(now + keep_alive_every) {
  channel_.set_frame_limit(limits::status_bytes);
  channel_.send(Hello{.cluster = cluster});
}

bool Call::poll(Instant now) {
  if (!problem().empty()) return false;
  const uint64_t bytes_before = channel_.bytes_received();
  if (hello_) {
    for (const ControlMessage& message : std::exchange(outbox_, {})) channel_.send(message);
    if (now >= keep_alive_at_) {
      channel_.send(KeepAlive{});
      keep_alive_at_ = now + keep_alive_every;
    }
  }
  const bool sent = channel_.flush();
  std::optional<ControlMessage> message = received_ ? std::nullopt : channel_.receive();
  if (!message) return sent || !problem().empty() || channel_.bytes_received() != bytes_before;
  if (hello_) {
    if (!std::holds_alternative<KeepAlive>(*message)) received_ = std::move(message);
  } else if (std::string reason = objection(*message); reason.empty()) {
    hello_ = std::get<Hello>(*message);
  } else {
    channel_.close(std::move(reason));
  }
  return true;
}

std::string Call::peer_serial() { return dynamic_cast<TlsStream&>(channel_.stream()).peer_serial(); }

std::string Call::objection(const ControlMessage& first) {
  Identity holder = peer();
  if (callee_.any_folder) holder.folder.reset();
  if (!certifies(holder, callee_.member)) {
    const bool namesake = holder.name == callee_.member.name && holder.authority == authority_of(callee_.member);
    return fmt::format("{}{} ({}) answers at its address", namesake ? "another " : "", holder.name,
                       name_of(holder.authority));
  }
  if (const auto* refusal = std::get_if<Refusal>(&first))
    return "it refuses: " + printable(refusal->reason, longest_refusal);
  const auto* hello = std::get_if<Hello>(&first);
  if (hello == nullptr) return "it did not say hello";
  if (!hello->understood()) {
    return fmt::format("it speaks wire versions {} to {}, and this program speaks {} to {}", hello->oldest_version,
                       hello->newest_version, wire_version, newest_control_version);
  }
  return hello->cluster == cluster_ ? "" : "it belongs to another cluster";
}

Switchboard::Switchboard(const AdminConfig& admin)
    : cluster_(admin.description.cluster.id),
      loop_(clock_),
      network_(open_tls_network(admin.credentials, std::nullopt, loop_)) {
  if (const std::set<std::string> revoked = load_serials(admin.revoked_file()); !revoked.empty())
    network_->reload(revoked);
  loop_.add(*this);
}

Call& Switchboard::dial(Callee callee) {
  return calls_.emplace_back(std::move(callee), cluster_, *network_, clock_.now());
}

bool Switchboard::wait(Duration longest, const std::function<bool()>& done) {
  done_ = &done;
  finished_ = false;
  const Instant end = clock_.now() + longest;
  while (!finished_ && clock_.now() < end) loop_.turn(end - clock_.now());
  done_ = nullptr;
  return finished_;
}

bool Switchboard::poll(Instant now) {
  if (finished_) return true;
  bool worked = false;
  for (Call& call : calls_) worked |= call.poll(now);
  finished_ = (*done_)();
  return worked || finished_;
}

Instant Switchboard::deadline() const {
  Instant earliest = finished_ ? Instant{} : never;
  for (const Call& call : calls_) earliest = std::min(earliest, call.deadline());
  return earliest;
}

}  // namespace sherd::cli
