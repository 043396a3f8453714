// What nodes say to each other. The first byte picks the decoder. There is one encoding of any message, so whatever
// is accepted must encode to the bytes that it came from.
#include <algorithm>

#include "link/control_channel.hpp"
#include "protocol/recovery.hpp"
#include "sidecar/command_list.hpp"
#include "sidecar/messages.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

enum class Decoder : uint8_t { signal, accept, plain, control, relayed };

/// Gives out its bytes a few at a time, and then ends.
class Recording final : public ControlStream {
 public:
  explicit Recording(ByteView bytes) : rest_(bytes) {}

  size_t read(MutableBytes into) override {
    const size_t count = std::min({into.size(), rest_.size(), size_t{61}});
    std::copy_n(rest_.begin(), count, into.begin());
    rest_ = rest_.subspan(count);
    return count;
  }
  size_t write(ByteView bytes) override { return bytes.size(); }
  bool ended() const override { return rest_.empty(); }
  const std::string& failure() const override { return failure_; }
  Address peer_address() const override { return {}; }
  void on_ready(std::function<void()>) override {}
  const Identity* peer() const override { return nullptr; }
  void export_keys(std::string_view, ByteView, MutableBytes out) override { std::ranges::fill(out, uint8_t{0}); }

 private:
  ByteView rest_;
  std::string failure_;
};

bool run_signal(const Bytes& input) {
  const std::optional<Signal> signal = decode<Signal>(input);
  if (!signal) return false;
  SHERD_ASSERT(encode(*signal) == input && label_of(*signal, {}, {}).kind <= MessageKind::reject);
  return true;
}

void check_proposal(const Proposal& proposal, const Bytes& body, const Bytes& input) {
  SHERD_ASSERT(text_of(input.view()).starts_with(text_of(encode(proposal).view())));
  SHERD_ASSERT(input.slice(encode_proposal(proposal).size(), body.size()) == body);
}

/// As a trusted node would, if two voters sent this page.
void rebuild_from(const Page& page) {
  if (!well_formed(page, sample_threshold)) return;
  const std::array pages{Testimony{NodeId(1), 1, page}, Testimony{NodeId(2), 2, page}};
  for (const StoredEntry& entry : page.entries) {
    const Judgement judgement = learn_slot(entry.header.slot(), pages, sample_threshold);
    SHERD_ASSERT((judgement.verdict == Verdict::chosen) == entry.chosen);
    if (entry.chosen) rebuild_dealing(judgement, sample_threshold);
  }
}

bool run_control(const Bytes& input) {
  ControlChannel channel(std::make_unique<Recording>(input.view()));
  Buffer frames;
  while (const std::optional<ControlMessage> message = channel.receive()) {
    Writer{frames}(encode(*message));
    if (const auto* fetched = std::get_if<Fetched>(&*message)) rebuild_from(fetched->page);
  }
  SHERD_ASSERT(!channel.closed().empty() && text_of(input.view()).starts_with(text_of(frames.view())));
  return !frames.empty() && frames.size() == input.size();
}

bool run_relayed(const Bytes& input) {
  const std::optional<sidecar::Message> message = sidecar::decode_message({input});
  if (!message) return false;
  SHERD_ASSERT(sidecar::encode_message(*message).bytes == input);
  if (const auto* request = std::get_if<sidecar::Request>(&*message)) {
    Buffer again;
    for (sidecar::CommandCursor cursor(request->commands.view()); !cursor.done();) {
      sidecar::append_command(again, cursor.next());
    }
    SHERD_ASSERT(Bytes(std::move(again)) == request->commands);
  }
  return true;
}

bool run(ByteView tagged) {
  if (tagged.empty()) return false;
  const Bytes input = Bytes::copy_of(tagged.subspan(1));
  switch (static_cast<Decoder>(tagged[0])) {
    case Decoder::signal:
      return run_signal(input);
    case Decoder::accept: {
      const std::optional<Accept> accept = decode_accept(input, sample_threshold);
      if (accept) check_proposal(accept->proposal, accept->share.bytes, input);
      return accept.has_value();
    }
    case Decoder::plain: {
      const std::optional<Plain> plain = decode_plain(input);
      if (plain) check_proposal(plain->proposal, plain->secret.bytes, input);
      return plain.has_value();
    }
    case Decoder::control:
      return run_control(input);
    case Decoder::relayed:
      return run_relayed(input);
  }
  return false;
}

std::vector<ControlMessage> control_messages() {
  Page page{.promised = sample_ballot, .floor = sample_milestone(1), .first = Slot(2), .last = Slot(4)};
  page.entries = {sample_entry(2), sample_entry(3)};
  page.entries[1].header.scheme = Scheme::ssms;
  page.entries[1].share.bytes = bytes_from(std::string(share_size(page.entries[1].header, sample_threshold), 's'));
  for (StoredEntry& entry : page.entries) entry.chosen = true;
  page.unknown = {Slot(4)};
  return {Hello{.configuration = bytes_from("cluster")},
          KeepAlive{},
          LinkOffer{},
          Fetch{},
          Fetched{1, page},
          Repair{.entries = page.entries, .floor = page.floor},
          Relay{bytes_from("relayed")},
          StatusRequest{},
          NodeStatus{.version = "1", .links = {NodeId(2)}, .counters = {{"sent", 1}}},
          Remembered{},
          Refusal{"no"}};
}

std::vector<sidecar::Message> relayed_messages() {
  Buffer commands;
  sidecar::append_command(commands, std::vector<std::string_view>{"SET", "key", "1"});
  sidecar::append_command(commands, std::vector<std::string_view>{"GET", "key"});
  return {sidecar::Register{},
          sidecar::Registered{},
          sidecar::Request{.commands = Bytes(std::move(commands))},
          sidecar::Answer{.outcome = {1, bytes_from("+OK\r\n")}},
          sidecar::NoAnswer{},
          sidecar::AnswersLost{}};
}

std::vector<Bytes> seeds() {
  std::vector<Bytes> all;
  const auto add = [&](Decoder decoder, ByteView message) {
    Buffer seed;
    Writer{seed}(decoder);
    seed.append(message);
    all.emplace_back(std::move(seed));
  };
  for (const Signal& signal : sample_signals()) add(Decoder::signal, encode(signal).view());
  for (const EntryKind kind : {EntryKind::barrier, EntryKind::change, EntryKind::manifest, EntryKind::fence}) {
    const StoredEntry entry = sample_entry(5, kind);
    Buffer message = encode_proposal({{sample_ballot, Slot(4)}, entry.header});
    message.append(entry.share.bytes.view());
    add(Decoder::accept, message.view());
    add(Decoder::plain, message.view());
  }
  for (const ControlMessage& message : control_messages()) add(Decoder::control, encode(encode(message)).view());
  for (const sidecar::Message& message : relayed_messages()) {
    add(Decoder::relayed, sidecar::encode_message(message).bytes.view());
  }
  return all;
}

}  // namespace

Target message_target() { return {"message", run, seeds}; }

}  // namespace sherd::fuzz
