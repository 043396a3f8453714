#include "tests/simulator/wiretap.hpp"

namespace sherd::sim {

void Wiretap::check_for_plaintext(const Machine& receiver, ByteView bytes) {
  if (receiver.host.member().trusted || sherd::text_of(bytes).find(plaintext_mark) == std::string_view::npos) return;
  fleet_.record.fail("privacy", "{} was sent plaintext", receiver.host.name());
}

void Wiretap::on_datagram(HostId from, HostId to, const ClearHeader& header, ByteView datagram) {
  Record& record = fleet_.record;
  record.trace(datagram);
  record.trace_hash += static_cast<uint64_t>(fleet_.now().time_since_epoch().count());
  check_for_plaintext(fleet_.machine(to), datagram);
  const ByteView body = datagram.subspan(sizeof header, datagram.size() - sizeof header - Aead::tag_bytes);
  if ((header.sequence & signal_flag) != 0) {
    Reader reader(body);
    reader.read<Receipt>();
    if (header.kind != MessageKind::none) on_signal(fleet_.machine(from), reader.read<Signal>());
    if (!reader.finished()) record.fail("wire", "a signal is malformed");
    return;
  }

  Assembly& assembly = assemblies_[{from, to}];
  if (assembly.link_id != header.link_id) assembly = {header.link_id, header.sequence};
  if (header.sequence < assembly.next) return;
  SHERD_ASSERT(header.sequence == assembly.next);
  ++assembly.next;
  FragmentHeader fragment{};
  std::memcpy(&fragment, body.data(), sizeof fragment);
  assembly.message.append(body.subspan(sizeof fragment));
  if (assembly.message.size() < fragment.message_bytes) return;
  on_message(fleet_.machine(from), fleet_.machine(to), header.kind, Bytes(std::exchange(assembly.message, {})));
}

void Wiretap::on_signal(Machine& sender, const Signal& signal) {
  const Epoch epoch = sender.host.charter()->epoch();
  if (const auto* prepare = std::get_if<Prepare>(&signal)) {
    auditor_.on_promise(sender, prepare->ballot);
    if (std::pair(epoch, prepare->ballot) <= last_campaign_) return;
    last_campaign_ = {epoch, prepare->ballot};
    fleet_.record.count(Tally::campaigns);
    on_cue(Cue::campaign, sender);
  } else if (const auto* promise = std::get_if<Promise>(&signal)) {
    auditor_.on_promise(sender, promise->ballot);
  } else if (const auto* commit = std::get_if<Commit>(&signal)) {
    ledger_of(sender).on_watermark(commit->watermark);
    if (!commit->serving || std::pair(epoch, commit->watermark.ballot) <= last_elected_) return;
    last_elected_ = {epoch, commit->watermark.ballot};
    fleet_.record.count(Tally::elections);
    on_cue(Cue::elected, sender);
  } else if (const auto* accepted = std::get_if<Accepted>(&signal)) {
    for (const SlotRun& run : accepted->votes) {
      for (Slot slot = run.first; slot <= run.last; ++slot) {
        const std::optional<EntryId> id = ledger_of(sender).on_vote(sender.host.config.self, accepted->ballot, slot);
        if (id) auditor_.on_vote(sender, accepted->ballot, *id);
      }
    }
  }
}

void Wiretap::on_message(Machine& sender, const Machine& receiver, MessageKind kind, const Bytes& message) {
  const Member& member = receiver.host.member();
  if (kind == MessageKind::plain) {
    const std::optional<Plain> plain = decode_plain(message);
    if (!member.trusted) return fleet_.record.fail("privacy", "{} was sent an entry in plaintext", member.name);
    return plain ? on_proposal(sender, plain->proposal) : fleet_.record.fail("wire", "a plain entry is malformed");
  }
  const std::optional<Accept> accept = decode_accept(message, sender.host.charter()->cluster.threshold);
  if (sender.host.charter()->holder_of(member.folder) == nullptr)
    return fleet_.record.fail("privacy", "{} was sent a share of an epoch that it is not in", member.name);
  if (!accept) return fleet_.record.fail("wire", "an accept is malformed");
  on_proposal(sender, accept->proposal);
  ledger_of(sender).on_share(member, accept->proposal.header, accept->share);
}

void Wiretap::on_proposal(Machine& sender, const Proposal& proposal) {
  if (!ledger_of(sender).on_proposal(proposal)) return;
  const EntryHeader& header = proposal.header;
  fleet_.narrate("ballot {} sends slot {}: kind {}, from {}, after {} of {}", text_of(proposal.ballot()),
                 header.slot().value, static_cast<int>(header.kind), text_of(header.id.origin), header.prev.slot.value,
                 text_of(header.prev.origin));
  on_cue(Cue::proposal, sender);
  if (header.kind == EntryKind::first_piece) on_cue(Cue::piece, sender);
  if (header.kind == EntryKind::manifest) on_cue(Cue::manifest, sender);
  if (header.kind == EntryKind::stop) on_cue(Cue::stop, sender);
  if (header.kind == EntryKind::activate) on_cue(Cue::activate, sender);
}

std::function<void(ByteView)> Wiretap::make_tap(HostId from, HostId to) {
  return [this, from, to, stream = std::make_shared<Buffer>()](ByteView bytes) {
    fleet_.record.trace(bytes);
    stream->append(bytes);
    constexpr size_t length_bytes = sizeof(uint32_t);
    while (stream->size() >= length_bytes && stream->size() - length_bytes >= load<uint32_t>(stream->data())) {
      const ByteView frame = stream->view().subspan(length_bytes, load<uint32_t>(stream->data()));
      check_for_plaintext(fleet_.machine(to), frame);
      const std::optional<ControlMessage> message = decode<ControlMessage>(frame);
      if (!message) return fleet_.record.fail("wire", "a control message is malformed");
      on_control(fleet_.machine(from), fleet_.machine(to), *message);
      stream->erase_front(length_bytes + frame.size());
    }
  };
}

void Wiretap::on_control(Machine& sender, const Machine& receiver, const ControlMessage& message) {
  Record& record = fleet_.record;
  const Member& member = receiver.host.member();
  if (!member.trusted && (std::holds_alternative<Fetched>(message) || std::holds_alternative<Relay>(message))) {
    record.fail("privacy", "{} was sent a page or a client's command", member.name);
  } else if (const auto* fetched = std::get_if<Fetched>(&message)) {
    const Page& page = fetched->page;
    fleet_.narrate("{} sends {} a page: {} entries and {} unknown from slot {}, promised {}, floor {}, committed {}",
                   sender.host.name(), member.name, page.entries.size(), page.unknown.size(), page.first.value,
                   text_of(page.promised), page.floor.slot.value, page.committed.value);
    for (const StoredEntry& entry : page.entries) ledger_of(sender).on_stored(sender.host.member(), entry);
    ledger_of(sender).on_floor(page.floor);
    auditor_.on_promise(sender, page.promised);
    record.count(Tally::unknown_slots, page.unknown.size());
  } else if (const auto* repair = std::get_if<Repair>(&message)) {
    fleet_.narrate("{} repairs {}: {} entries, floor {}", sender.host.name(), member.name, repair->entries.size(),
                   repair->floor.slot.value);
    for (const StoredEntry& entry : repair->entries) ledger_of(sender).on_stored(member, entry);
    ledger_of(sender).on_floor(repair->floor);
    record.count(Tally::repaired_entries, repair->entries.size());
    if (repair->floor.slot != Slot{}) record.count(Tally::fast_forwards);
    on_cue(Cue::repair, sender);
  } else if (const auto* refusal = std::get_if<Refusal>(&message)) {
    if (refusal->reason.find("fenced") != std::string::npos) record.count(Tally::fenced_out);
  } else if (std::holds_alternative<Fetch>(message)) {
    on_cue(Cue::fetch, sender);
  } else if (std::holds_alternative<LinkOffer>(message) && sender.host.id < receiver.host.id) {
    record.count(Tally::links_keyed);
  } else {
    on_errand(sender, receiver, message);
  }
}

void Wiretap::on_errand(Machine& sender, const Machine& receiver, const ControlMessage& message) {
  const Host& host = receiver.host;
  if (const auto* offer = std::get_if<SeedOffer>(&message)) {
    offered_[{host.id, offer->charter.seed}] = offer->charter;
    on_cue(Cue::offer, sender);
  } else if (const auto* batch = std::get_if<SeedEntries>(&message)) {
    const Charter& draft = offered_.at({host.id, batch->seed});
    if (draft.holder_of(host.member().folder) == nullptr)
      fleet_.record.fail("privacy", "{} was sent a seed that it has no part in", host.name());
    for (const StoredEntry& entry : batch->entries) ledgers_.of(draft).on_stored(host.member(), entry);
  } else if (const auto* tidings = std::get_if<Tidings>(&message); tidings != nullptr && tidings->charter) {
    ledgers_.on_activated(*tidings->charter);
    if (tidings->charter->epoch() <= last_told_) return;
    last_told_ = tidings->charter->epoch();
    on_cue(Cue::tidings, sender);
  }
}

}  // namespace sherd::sim
