#include "sidecar/extent_reader.hpp"

#include "base/log.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t most_kept_bytes = 32 * MiB;
constexpr size_t kept_overhead_bytes = 128;
constexpr Duration longest_kept = 1s;
constexpr Duration retry_delay = 5ms;
/// Voters send every slot from the first to the last, so a job skips no more than this many at once.
constexpr uint64_t widest_gap = 16;

}  // namespace

const Bytes* ExtentReader::find(ExtentId id) const {
  const auto found = kept_.find(id);
  return found == kept_.end() ? nullptr : &found->second;
}

bool ExtentReader::Job::has_room_for(const ExtentPlace& place) const {
  const ExtentPlace& first = extents.front().second;
  const ExtentPlace& last = extents.back().second;
  size_t bytes = 0;
  if (first.last_slot() != first.entry.slot) bytes = (last.last_slot() - first.entry.slot) * limits::entry_bytes;
  return place.entry.slot >= last.last_slot() && place.entry.slot - last.last_slot() <= widest_gap &&
         place.last_slot() - first.entry.slot < limits::page_slots && bytes < limits::page_bytes;
}

void ExtentReader::ask(std::span<const ExtentId> ids) {
  if (retry_at_ != never) return;
  Job* job = nullptr;
  for (const ExtentId id : ids) {
    if (kept_.contains(id) || is_under_way(id)) continue;
    const ExtentPlace* place = extents_.find(id);
    if (place == nullptr) break;
    if (job == nullptr || !job->has_room_for(*place)) {
      if (jobs_.size() == most_recalls) break;
      if (job != nullptr) send(*job);
      job = &jobs_.emplace_back();
    }
    job->extents.emplace_back(id, *place);
    under_way_.insert(id);
    for (Slot slot = place->entry.slot; slot <= place->last_slot(); ++slot) {
      if (job->unread.empty() || job->unread.back().slot < slot) job->unread.push_back({slot, place->entry.origin});
    }
  }
  if (job != nullptr) send(*job);
  if (jobs_.empty() && !ids.empty() && !kept_.contains(ids.front())) retry_at_ = now_ + retry_delay;
}

void ExtentReader::send(Job& job) {
  job.ticket = ++tickets_;
  rings_.recalls.push(Recall{job.ticket, {job.unread.begin(), job.unread.end()}});
}

bool ExtentReader::advance(Job& job, Recalled recalled) {
  if (recalled.secrets.empty()) return false;
  for (Plaintext& secret : recalled.secrets) {
    job.read.emplace(job.unread.front().slot, std::move(secret));
    job.unread.pop_front();
  }
  for (; !job.extents.empty() && job.read.contains(job.extents.front().second.last_slot()); job.extents.pop_front()) {
    const auto& [id, place] = job.extents.front();
    job.read.erase(job.read.begin(), job.read.find(place.entry.slot));
    std::optional<Bytes> bytes = place.cut_from([&](Slot slot) { return job.read.at(slot).bytes.view(); });
    if (!bytes) {
      log::error("a stream's data in slot {} was rebuilt from a damaged share; check the nodes' disks",
                 place.entry.slot.value);
      return false;
    }
    under_way_.erase(id);
    keep(id, std::move(*bytes));
  }
  return !job.extents.empty();
}

void ExtentReader::keep(ExtentId id, Bytes bytes) {
  kept_bytes_ += bytes.size() + kept_overhead_bytes;
  kept_.emplace(id, std::move(bytes));
  kept_since_.emplace_back(id, now_);
  while (kept_bytes_ > most_kept_bytes) forget_oldest();
}

void ExtentReader::forget_oldest() {
  kept_bytes_ -= kept_.extract(kept_since_.front().first).mapped().size() + kept_overhead_bytes;
  kept_since_.pop_front();
}

bool ExtentReader::poll(Instant now) {
  now_ = now;
  while (!kept_since_.empty() && kept_since_.front().second + longest_kept <= now) forget_oldest();
  bool news = now >= retry_at_;
  if (news) retry_at_ = never;
  for (; std::optional<Recalled> recalled = rings_.recalled.pop(); news = true) {
    const auto job = std::ranges::find(jobs_, recalled->ticket, &Job::ticket);
    SHERD_ASSERT(job != jobs_.end());
    if (advance(*job, std::move(*recalled))) {
      send(*job);
      continue;
    }
    // A snapshot may have moved what is left, and the log before it gone.
    if (!job->extents.empty()) retry_at_ = now + 20 * retry_delay;
    for (const auto& [id, place] : job->extents) under_way_.erase(id);
    jobs_.erase(job);
  }
  return news;
}

Instant ExtentReader::deadline() const {
  return std::min(retry_at_, kept_since_.empty() ? never : kept_since_.front().second + longest_kept);
}

void ExtentReader::reset() {
  jobs_.clear();
  under_way_.clear();
  while (rings_.recalls.pop() || rings_.recalled.pop()) continue;
}

}  // namespace sherd::sidecar
