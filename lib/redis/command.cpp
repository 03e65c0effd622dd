#include "redis/command.hpp"

#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>
#include <memory>
#include <utility>

namespace rowstash::redis {

Script::Script(std::string source) : source_(std::move(source)) {
  std::string raw(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(source_.data()), source_.size(),
       reinterpret_cast<unsigned char*>(raw.data()));
  digest_ = boost::algorithm::hex_lower(raw);
}

std::uint16_t slot_of(std::string_view key) {
  const auto open = key.find('{');
  const auto close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  boost::crc_xmodem_t crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % slot_count;
}

Command::Command(std::string_view name) {
  constexpr std::size_t usual_bytes = 512, usual_words = 8;
  words_.reserve(usual_bytes);
  sizes_.reserve(usual_words);
  add(name);
}

Command::Command(std::string_view name, std::string_view key) : Command(name) {
  add_key(key);
}

Command::Command(const Script& script, std::string_view key) : Command("EVALSHA") {
  script_ = &script;
  add(script.digest()).add(1).add_key(key);
}

Command& Command::add(std::string_view word) {
  words_.append(word);
  sizes_.push_back(word.size());
  return *this;
}

Command& Command::add(std::int64_t number) {
  const fmt::format_int digits(number);
  return add({digits.data(), digits.size()});
}

Command& Command::route(std::string_view key) {
  route_ = key;
  return *this;
}

Command& Command::then(std::string_view name) {
  later_commands_.push_back(sizes_.size());
  return add(name);
}

std::optional<std::uint16_t> Command::slot() const {
  if (!route_) return std::nullopt;
  return slot_of(*route_);
}

void Command::format(std::string& out, bool with_source, bool asking) const {
  std::vector<std::size_t> sizes = sizes_;
  std::vector<const char*> words;
  words.reserve(sizes.size());
  const char* next = words_.data();
  for (const std::size_t size : sizes) words.push_back(std::exchange(next, next + size));
  if (script_ != nullptr && with_source) {
    sizes[0] = std::string_view("EVAL").size();
    words[1] = script_->source().data();
    sizes[1] = script_->source().size();
  }
  for (std::size_t i = 0, begin = 0; i < count(); ++i) {
    const std::size_t end = i < later_commands_.size() ? later_commands_[i] : sizes.size();
    if (asking) Command("ASKING").format(out);
    char* text = nullptr;
    const auto size =
        redisFormatCommandArgv(&text, static_cast<int>(end - begin), &words[begin], &sizes[begin]);
    if (size < 0) throw std::bad_alloc();
    const std::unique_ptr<char, decltype(&redisFreeCommand)> owner(text, redisFreeCommand);
    out.append(text, static_cast<std::size_t>(size));
    begin = end;
  }
}

}  // namespace rowstash::redis
