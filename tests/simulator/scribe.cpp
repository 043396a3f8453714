#include "tests/simulator/scribe.hpp"

#include <sstream>

#include "sidecar/state/stream.hpp"
#include "tests/simulator/auditor.hpp"

namespace sherd::sim {
namespace {

const std::string name = "stream";
constexpr uint64_t snapshot_parts = 2;

std::string filled(const std::string& word, size_t length) {
  std::string text;
  while (text.size() < length) text += word;
  return text;
}

}  // namespace

Scribe::Scribe(Fleet& fleet) : fleet_(fleet), send_at_(fleet.plan.streams ? fleet.now() : never) {}

std::string Scribe::record_at(uint64_t position) const {
  const bool spans_slots = fleet_.plan.large_values != 0 && position == 3;
  return filled(fmt::format("{}{}", position, plaintext_mark),
                spans_slots ? limits::entry_bytes : position * 7919 % (fleet_.plan.longest_usual_value + 1));
}

std::string Scribe::part_of(uint64_t position, uint64_t index) const {
  return filled(fmt::format("{}/{}{}", position, index, plaintext_mark), 1 + fleet_.plan.longest_usual_value);
}

void Scribe::wind_down() {
  winding_down_ = true;
  if (fleet_.plan.streams) start_again();
}

void Scribe::start_again() {
  client_.reset();
  agenda_.clear();
  token_.clear();
  send_at_ = fleet_.now() + 10ms;
}

void Scribe::step() {
  if (client_ && send_at_ == never && !finished_) {
    if (const std::optional<std::string> reply = client_->reply()) {
      machine_->wake_at = fleet_.now();
      take(*reply);
    } else if (client_->disconnected() || !machine_->host.running() ||
               (winding_down_ && !fleet_.is_member(*machine_))) {
      start_again();
    } else if (client_->under_way()) {
      machine_->wake_at = fleet_.now();
    }
  }
  if (fleet_.now() < send_at_) return;
  if (!connect()) return start_again();
  if (agenda_.empty()) plan_next();
  const Words& words = agenda_.front();
  if (words[0] == "STREAM.APPEND") attempted_ = std::max(attempted_, last_ + 1);
  fleet_.narrate("{} gets {} {:.9}", machine_->host.name(), words[0], words.size() > 3 ? words[3] : "");
  client_->send(words);
  machine_->wake_at = fleet_.now();
  send_at_ = never;
}

bool Scribe::connect() {
  if (client_) return machine_->host.running();
  std::vector<Machine*> choices;
  for (Machine& machine : fleet_.machines) {
    if (machine.host.running() && machine.host.member().trusted && fleet_.is_member(machine))
      choices.push_back(&machine);
  }
  if (choices.empty()) return false;
  machine_ = choices[fleet_.random.below(choices.size())];
  client_.emplace(machine_->host.connect());
  return true;
}

void Scribe::plan_next() {
  SeededRandomness& random = fleet_.random;
  const uint64_t roll = random.below(10);
  const uint64_t some = first_ + random.below(last_ + 2 - first_);
  if (token_.empty()) {
    agenda_.push_back({"STREAM.OPEN", name});
  } else if (roll < 3 && some <= last_) {
    plan_reading(some, some);
  } else if (roll == 3 && some > snapshot_position_) {
    const std::string position = std::to_string(some - 1);
    for (uint64_t index = 0; index < snapshot_parts; ++index) {
      agenda_.push_back({"STREAM.STAGE", name, token_, std::to_string(index), part_of(some - 1, index)});
    }
    agenda_.push_back({"STREAM.SNAPSHOT", name, token_, position, std::to_string(snapshot_parts)});
    agenda_.push_back({"STREAM.TRIM", name, token_, position});
  } else {
    agenda_.push_back({"STREAM.APPEND", name, token_, std::to_string(last_ + 1), record_at(last_ + 1)});
  }
}

void Scribe::plan_reading(uint64_t first, uint64_t last) {
  for (uint64_t position = first; position <= last; ++position) {
    agenda_.push_back({"STREAM.READ", name, std::to_string(position), "1"});
  }
  for (uint64_t index = 0; snapshot_ != "0" && index < snapshot_parts; ++index) {
    agenda_.push_back({"STREAM.PART", name, snapshot_, std::to_string(index)});
  }
}

void Scribe::take(const std::string& reply) {
  Record& record = fleet_.record;
  record.trace(bytes_of(reply));
  const Words asked = std::move(agenda_.front());
  agenda_.pop_front();
  const std::string& verb = asked[0];
  fleet_.narrate("{} answers {}: {:.24}", machine_->host.name(), verb, reply);
  if (reply.starts_with('-')) {
    // An opening whose outcome was uncertain may fence a later one.
    if (!reply.starts_with("-NOQUORUM") && !reply.starts_with("-UNCERTAIN") && !reply.starts_with("-FENCED")) {
      record.fail("streams", "{} got {}", verb, reply);
    }
    return start_again();
  }
  if (verb == "STREAM.OPEN") take_opening(reply);
  if (verb == "STREAM.APPEND") ++last_;
  if (verb == "STREAM.TRIM") first_ = snapshot_position_ + 1;
  if (verb == "STREAM.SNAPSHOT") {
    snapshot_ = reply;
    snapshot_position_ = std::stoull(asked[3]);
  }
  if (verb == "STREAM.READ" || verb == "STREAM.PART") {
    record.count(Tally::stream_reads);
    const std::string written = verb == "STREAM.READ" ? record_at(std::stoull(asked[2])) + '\n'
                                                      : part_of(snapshot_position_, std::stoull(asked[3]));
    if (reply != written) record.fail("streams", "{} {} gave {:.40}", verb, asked[2], reply);
  }
  finished_ = winding_down_ && agenda_.empty();
  if (!finished_) send_at_ = fleet_.now() + (agenda_.empty() ? up_to(fleet_.random, fleet_.plan.longest_rest) : 0s);
}

void Scribe::take_opening(const std::string& reply) {
  std::map<std::string, uint64_t> facts;
  std::istringstream lines(reply);
  for (std::string fact; lines >> fact;) lines >> facts[fact];
  const std::string fault = check_extent(facts["first"], facts["last"], facts["snapshot-position"]);
  if (!fault.empty()) fleet_.record.fail("streams", "{}", fault);
  token_ = std::to_string(facts["writer"]);
  first_ = facts["first"];
  last_ = facts["last"];
  snapshot_ = std::to_string(facts["snapshot"]);
  snapshot_position_ = facts["snapshot-position"];
  if (winding_down_) plan_reading(first_, last_);
}

std::string Scribe::check_extent(uint64_t first, uint64_t last, uint64_t snapshot_position) const {
  if (last >= last_ && last <= attempted_ && snapshot_position >= snapshot_position_ &&
      first <= snapshot_position + 1) {
    return {};
  }
  return fmt::format(
      "the stream has records {} to {} and a snapshot at {}, after record {} and a snapshot at {} were "
      "acknowledged",
      first, last, snapshot_position, last_, snapshot_position_);
}

std::string Scribe::check_against(const Salvaged& salvaged) const {
  using sidecar::StreamPart;
  const sidecar::StreamView view(salvaged.state.keyspace, name);
  const sidecar::StreamHead head = view.head().value_or(sidecar::StreamHead());
  std::string fault = check_extent(head.last + 1 - view.count(StreamPart::records), head.last, head.snapshot_position);
  for (const StreamPart part : {StreamPart::records, StreamPart::snapshot}) {
    for (size_t rank = 0; rank < view.count(part); ++rank) {
      const sidecar::Element element = view.list(part)->at(rank);
      const sidecar::ExtentPlace* place = salvaged.state.extents.find(sidecar::ExtentName::in(element).id);
      const std::string written =
          part == StreamPart::records ? record_at(element.label()) : part_of(head.snapshot_position, element.label());
      if (place == nullptr || sherd::text_of(salvaged.read_extent(*place).view()) != written) {
        fault = fmt::format("the stream lacks what was written at {}", element.label());
      }
    }
  }
  return fault;
}

}  // namespace sherd::sim
