#include "protocol/byzantine/holdings.hpp"

#include <algorithm>

namespace sherd::byzantine {
namespace {

Path make_path(ByteView start, KeyspaceId keyspace, Shelf shelf) {
  Path path{};
  store(&path[sizeof(Tag)], keyspace.value);
  std::ranges::copy(start, path.begin());
  path.back() = static_cast<uint8_t>(shelf);
  return path;
}

}  // namespace

Source Source::of(const Digest& id, uint32_t offset) {
  Source source{.offset = offset};
  std::copy_n(id.begin(), source.request.size(), source.request.begin());
  return source;
}

Path path_of_record(KeyspaceId keyspace, const Tag& tag) { return make_path(tag, keyspace, Shelf::record); }

/// There are no tombstones. Erasing a key gives a new version to one absent key in 4,096.
Path path_of_absence(KeyspaceId keyspace, const Tag& tag) {
  return make_path(std::array{tag[0], static_cast<uint8_t>(tag[1] & 0xf0)}, keyspace, Shelf::absence);
}

Path path_of(SharingId sharing) {
  Path path = make_path({}, {}, Shelf::sharing);
  store(path.data(), sharing.value);
  return path;
}

SharingId sharing_at(const Path& path) { return SharingId(load<uint64_t>(path.data())); }

Path path_of(const SessionKey& session) {
  const Digest digest = digest_of("session", encode(session).view());
  return make_path(ByteView(digest).first(sizeof(Path) - 1), {}, Shelf::session);
}

Entry Entry::without_shares() const {
  Entry bare = *this;
  if (const Sharing* held = bare.sharing()) held->share.reset();
  if (const Record* held = bare.record()) {
    if (held->key == SharingId{}) held->body = {};
    for (const BareTerm& term : held->bare) term.share.reset();
  }
  return bare;
}

Digest Entry::digest() const {
  Buffer bytes;
  bytes.reserve(256);
  Writer write(bytes);
  write(path, static_cast<uint8_t>(holding.index()));
  if (const Record* held = record()) {
    write(held->version, held->kind, held->body_bytes, held->source, held->key,
          held->key != SharingId{} ? held->body.view() : ByteView(), held->committed);
    for (const BareTerm& term : held->bare) write(term.first, term.last, term.source);
  } else if (const Sharing* shared = sharing()) {
    std::apply(write, Sharing::agreed(*shared));
  } else {
    write(*session());
  }
  return digest_of("entry", bytes.view());
}

size_t Entry::weight() const {
  if (const Record* held = record())
    return entry_weight + held->body_bytes + term_weight * (held->bare.size() + held->committed.size());
  if (const Sharing* shared = sharing())
    return sharing_weight + (1 + shared->transcript.masks.size()) * (128 + shared->transcript.commitment.bytes.size());
  size_t bytes = entry_weight;
  for (const Verdict& verdict : session()->verdicts)
    bytes += sizeof verdict + verdict.results.size() + verdict.value.size();
  return bytes;
}

bool well_formed(const SessionKey& session) { return session.client.name.size() <= limits::name_bytes; }

bool well_formed(const Batch& batch) {
  const auto sound = [](const SessionKey& session) { return well_formed(session); };
  return batch.requests.size() <= requests_per_batch && std::ranges::all_of(batch.requests, sound, &Header::owner) &&
         (!batch.tidying ||
          (batch.tidying->expired.size() <= sessions_per_survey && std::ranges::all_of(batch.tidying->expired, sound)));
}

}  // namespace sherd::byzantine
