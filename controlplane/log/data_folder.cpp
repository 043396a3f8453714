#include "controlplane/log/data_folder.hpp"

#include <algorithm>
#include <array>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/sector.hpp"

namespace sherd {
namespace {

constexpr const char* identity_name = "identity";
/// Of the files of one epoch's log.
constexpr uint32_t log_format_version = 1;
/// Each of the two copies has this much of the file.
constexpr size_t copy_bytes = 32 * KiB;

using Magic = std::array<uint8_t, 8>;
constexpr Magic magic{'s', 'h', 'e', 'r', 'd', 'd', 'i', 'r'};

/// The identity is where the folder's id is learned, so its own checksums cannot depend on that.
SectorChecksum identity_checksum() { return SectorChecksum(FolderId{}); }

std::optional<Document> read_copy(BlockDevice& device, const std::string& file, size_t offset) {
  return read_document(device, file, offset, copy_bytes, identity_checksum());
}

Document identity_document(const FolderIdentity& identity) {
  Buffer content = begin_record(log_format_version);
  Writer{content}(identity);
  return {.content = Bytes(std::move(content))};
}

bool has_identity(BlockDevice& device) {
  return std::ranges::count(device.list(), identity_name, &FileInfo::name) != 0;
}

}  // namespace

void require_empty(BlockDevice& device) {
  if (const std::vector<FileInfo> files = device.list(); !files.empty()) {
    throw Error("cannot format {}: it already holds {}; choose an empty folder", device.location(), files[0].name);
  }
}

Buffer begin_record(uint32_t version) {
  Buffer content;
  Writer{content}(magic, version);
  return content;
}

uint32_t read_format_version(Reader& record, const std::string& path) {
  if (record.read<Magic>() != magic)
    throw Error("{} does not describe a member of a Sherd cluster; check the data folder's path", path);
  const auto version = record.read<uint32_t>();
  if (version == 0 || version > disk_format_version) {
    throw Error("{} is in disk format version {}, and this Sherd reads versions 1 to {}; run a newer Sherd", path,
                version, disk_format_version);
  }
  return version;
}

BlockBuffer seal_both_copies(const Bytes& record) {
  SHERD_ASSERT(document_bytes(record.size()) <= copy_bytes);
  BlockBuffer both = BlockBuffer::zeros(2 * copy_bytes);
  for (const size_t offset : {size_t{0}, copy_bytes}) {
    const BlockBuffer copy = seal_document({.content = record}, identity_checksum(), offset);
    std::ranges::copy(copy.view(), both.data() + offset);
  }
  return both;
}

void replace_record(BlockDevice& device, const std::string& file, const Bytes& record) {
  const std::string unfinished = file + "-unfinished";
  BlockBuffer both = seal_both_copies(record);
  device.remove(unfinished);
  device.perform(DiskOperation::create(unfinished, both.size()));
  device.perform(DiskOperation::write(unfinished, 0, std::move(both)));
  device.perform(DiskOperation::rename(unfinished, file));
}

std::optional<Bytes> read_either_copy(BlockDevice& device, const std::string& file) {
  const std::optional<Document> first = read_copy(device, file, 0);
  const std::optional<Document> second = read_copy(device, file, copy_bytes);
  if (!first && !second) return std::nullopt;
  if (!first || !second) {
    log::warning("{} is damaged at offset {}; using its other copy", device.path_of(file), first ? copy_bytes : 0);
  }
  return (first ? first : second)->content;
}

std::optional<Bytes> open_either_copy(ByteView file) {
  for (size_t offset = 0; offset + copy_bytes <= std::min(file.size(), 2 * copy_bytes); offset += copy_bytes) {
    if (const auto copy = open_document(file.subspan(offset, copy_bytes), identity_checksum(), offset))
      return copy->content;
  }
  return std::nullopt;
}

void format_folder(BlockDevice& device, const FolderIdentity& identity) {
  require_empty(device);
  const Document document = identity_document(identity);
  if (document_bytes(document.content.size()) > copy_bytes) {
    throw Error("cannot format {}: the cluster's description is over {} KiB; shorten its names and labels",
                device.location(), copy_bytes / KiB);
  }
  Root::format(device, SectorChecksum(identity.folder()));
  // Last, so that a folder with an identity is complete.
  device.perform(DiskOperation::create(identity_name, 2 * copy_bytes));
  device.perform(DiskOperation::write(identity_name, 0, seal_both_copies(document.content)));
}

FolderIdentity read_identity(BlockDevice& device) {
  if (!has_identity(device)) {
    throw Error(
        "{} is not a formatted data folder: it has no identity file. Check the path and that its disk is mounted. "
        "A node whose data is gone must not vote again: `sherd member replace` makes a new one",
        device.location());
  }
  const std::string path = device.path_of(identity_name);
  const std::optional<Bytes> record = read_either_copy(device, identity_name);
  if (!record)
    throw Error("{} is damaged at offset 0, and so is its second copy; restore this file from a backup", path);

  Reader reader(*record);
  if (read_format_version(reader, path) != log_format_version) {
    throw Error(
        "{} has lost its charter file, so this node must not vote again: `sherd member replace` makes a new one",
        device.location());
  }
  auto identity = reader.read<FolderIdentity>();
  if (!reader.finished() || identity.cluster.find(identity.node) == nullptr) {
    throw Error("{} does not describe a member of a Sherd cluster; check the data folder's path", path);
  }
  return identity;
}

void retire_identity(BlockDevice& device) {
  if (!has_identity(device)) device.perform(DiskOperation::create(identity_name, 2 * copy_bytes));
  device.perform(DiskOperation::write(identity_name, 0, seal_both_copies(Bytes(begin_record(disk_format_version)))));
}

DiskOperation identity_write(const FolderIdentity& identity, size_t copy) {
  const size_t offset = copy * copy_bytes;
  return DiskOperation::write(identity_name, offset,
                              seal_document(identity_document(identity), identity_checksum(), offset));
}

void restore_identity(BlockDevice& device, const FolderIdentity& identity) {
  for (const size_t copy : {size_t{0}, size_t{1}}) {
    if (!read_copy(device, identity_name, copy * copy_bytes)) device.attempt(identity_write(identity, copy));
  }
}

}  // namespace sherd
