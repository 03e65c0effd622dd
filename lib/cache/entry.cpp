#include "cache/entry.hpp"

#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <stdexcept>

namespace rowstash::cache {

std::shared_ptr<Entry> derive(const Entry& source, std::string key, std::vector<Tag> tags,
                              wire::ResultSet result) {
  return std::make_shared<Entry>(Entry{.key = std::move(key),
                                       .result = std::move(result),
                                       .stamp = source.stamp,
                                       .tags = std::move(tags),
                                       .created = source.created,
                                       .expires = source.expires,
                                       .arrived = source.arrived,
                                       .cost = source.cost,
                                       .diagnostics = source.diagnostics,
                                       .checked = source.checked,
                                       .checked_forward = source.checked_forward,
                                       .estimates = source.estimates,
                                       .is_foreign = source.is_foreign});
}

void adopt(Entry& stored, std::vector<Tag> tags, Time now) {
  stored.tags = std::move(tags);
  stored.arrived = now;
  stored.is_foreign = true;
}

Clock::duration until_a_day_may_begin(std::chrono::system_clock::time_point now) {
  constexpr std::chrono::minutes quarter(15);
  return quarter - now.time_since_epoch() % quarter;
}

std::string digest(std::string_view bytes, policy::Hash hash) {
  // Fetching an algorithm costs more than hashing a statement.
  static EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  static EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", nullptr);
  unsigned char out[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), out, &size, hash == policy::Hash::md5 ? md5 : sha256, nullptr) !=
      1)
    throw std::runtime_error("OpenSSL lacks the configured hash");
  return {reinterpret_cast<const char*>(out), size};
}

std::string result_id(std::string_view key, policy::Hash hash) {
  const std::string raw = digest(key, hash);
  std::string id(2 * raw.size(), '\0');
  boost::algorithm::hex_lower(raw, id.data());
  return id;
}

}  // namespace rowstash::cache
