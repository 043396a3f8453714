// One holder's file of a backup. docs/formats.md describes it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/secrets.hpp"
#include "protocol/identifiers.hpp"
#include "sharing/scheme.hpp"

namespace sherd::cli {

inline constexpr std::string_view share_file_extension = ".sherd";

/// The older is written whenever it will do, so that an earlier release can read it.
enum class BackupFormat : uint32_t { sealed_only = 1, with_partitioned = 2 };

/// What all the files of one backup have in common.
struct BackupLabel {
  std::array<uint8_t, 16> id{};
  ClusterId cluster{};
  uint64_t saved_at_unix_seconds = 0;
  /// With 1, a share is the plaintext.
  uint8_t threshold = 0;
  /// Stored ahead of the other fields.
  BackupFormat format = BackupFormat::sealed_only;

  bool operator==(const BackupLabel&) const = default;
  static auto fields(auto& self) { return std::tie(self.id, self.cluster, self.saved_at_unix_seconds, self.threshold); }
};

/// A share of up to one slot's worth of a change.
struct SharedPiece {
  Scheme scheme = Scheme::shamir;
  uint32_t secret_bytes = 0;
  bool ends_change = false;
  Share share;

  static auto fields(auto& self) { return std::tie(self.scheme, self.secret_bytes, self.ends_change, self.share); }
};

class RunningChecksum;

class ShareFileWriter {
 public:
  /// The file exists, and is empty. Everything throws an Error that gives `shown_as` for its name.
  ShareFileWriter(const std::filesystem::path& file, std::string shown_as, const BackupLabel& label, uint8_t x);
  ~ShareFileWriter();

  void add(const SharedPiece& piece);
  /// Until this has returned, no reader takes the file.
  void finish();

 private:
  void flush();

  std::string name_;
  Descriptor file_;
  std::unique_ptr<RunningChecksum> checksum_;
  Buffer pending_;
};

class ShareFileReader {
 public:
  /// Reads it all once. Throws an Error that names the file if it is cut short, damaged or of a newer format.
  explicit ShareFileReader(std::filesystem::path file);

  const std::filesystem::path& path() const { return path_; }
  const BackupLabel& label() const { return label_; }
  uint8_t x() const { return x_; }
  /// Nothing after the last.
  std::optional<SharedPiece> next();

 private:
  Bytes read_at(uint64_t offset, size_t count) const;
  Bytes take(size_t count);
  void check_whole(uint64_t size) const;
  [[noreturn]] void refuse_as_damaged() const;

  std::filesystem::path path_;
  Descriptor file_;
  BackupLabel label_;
  uint8_t x_ = 0;
  uint64_t offset_ = 0;
  /// Where the checksum begins.
  uint64_t end_ = 0;
};

}  // namespace sherd::cli
