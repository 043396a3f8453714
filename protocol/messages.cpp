#include "protocol/messages.hpp"

#include "base/overloaded.hpp"

namespace sherd {
namespace {

size_t padding_after(size_t bytes) { return -bytes % 16; }

std::optional<Proposal> read_proposal(Reader& reader) {
  const size_t before = reader.remaining();
  auto proposal = reader.read<Proposal>();
  reader.take(padding_after(before - reader.remaining()));
  if (!reader.ok() || !well_formed(proposal.header)) return std::nullopt;
  return proposal;
}

}  // namespace

Label label_of(const Signal& signal, LogId log, Epoch epoch) {
  Label label{.kind = static_cast<MessageKind>(signal.index() + 1), .log = log, .epoch = epoch};
  std::visit(Overloaded{
                 [&](const Prepare& prepare) { label.round = prepare.ballot.round; },
                 [&](const Promise& promise) { label.round = promise.ballot.round; },
                 [&](const Reject& reject) { label.round = reject.promised.round; },
                 [&](const Commit& commit) {
                   label.round = commit.watermark.ballot.round;
                   label.slot = commit.watermark.through;
                 },
                 [&](const Accepted& accepted) {
                   label.round = accepted.ballot.round;
                   label.slot = accepted.votes.empty() ? accepted.committed : accepted.votes.back().last;
                 },
                 [](const auto&) {},
             },
             signal);
  return label;
}

Label label_of(MessageKind kind, const Proposal& proposal, LogId log, Epoch epoch) {
  return {kind, log, epoch, proposal.ballot().round, proposal.header.slot()};
}

Buffer encode_proposal(const Proposal& proposal) {
  Buffer out;
  out.reserve(128);
  Writer{out}(proposal);
  const size_t padding = padding_after(out.size());
  std::memset(out.extend(padding), 0, padding);
  return out;
}

std::optional<Accept> decode_accept(const Bytes& message, unsigned threshold) {
  Reader reader(message);
  std::optional<Proposal> proposal = read_proposal(reader);
  if (!proposal || reader.remaining() != share_size(proposal->header, threshold)) return std::nullopt;
  return Accept{std::move(*proposal), {reader.take_shared(reader.remaining())}};
}

std::optional<Plain> decode_plain(const Bytes& message) {
  Reader reader(message);
  std::optional<Proposal> proposal = read_proposal(reader);
  if (!proposal || reader.remaining() != proposal->header.secret_bytes) return std::nullopt;
  return Plain{std::move(*proposal), {reader.take_shared(reader.remaining())}};
}

}  // namespace sherd
