#include "redis/command.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>
#include <charconv>
#include <utility>

namespace rowstash::redis {
namespace {

/// The line that starts an array or a string.
void put_resp_count(std::string& out, char marker, std::size_t count) {
  std::array<char, 24> line{marker};
  char* end = std::to_chars(&line[1], &line[line.size() - 2], count).ptr;
  *end++ = '\r';
  *end++ = '\n';
  out.append(line.data(), static_cast<std::size_t>(end - line.data()));
}

}  // namespace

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

RedisCommand::RedisCommand(std::string_view name) {
  constexpr std::size_t usual_bytes = 512, usual_words = 8;
  words_.reserve(usual_bytes);
  sizes_.reserve(usual_words);
  add(name);
}

RedisCommand::RedisCommand(std::string_view name, std::string_view key) : RedisCommand(name) {
  add(key).route(key);
}

RedisCommand::RedisCommand(const Script& script, std::string_view key) : RedisCommand("EVALSHA") {
  script_ = &script;
  add(script.digest()).add(1).add(key).route(key);
}

// Neither node of a move runs a command on several keys unless it has them all, and the second never exists.
RedisCommand RedisCommand::on_whole_slot(const Script& script, std::string_view key) {
  RedisCommand command("EVALSHA");
  command.script_ = &script;
  command.add(script.digest()).add(2).add(key).route(key).add(std::string(key) + "!absent");
  return command;
}

RedisCommand& RedisCommand::add(std::string_view word) {
  words_.append(word);
  sizes_.push_back(word.size());
  return *this;
}

RedisCommand& RedisCommand::add(std::int64_t number) {
  const fmt::format_int digits(number);
  return add({digits.data(), digits.size()});
}

RedisCommand& RedisCommand::route(std::string_view key) {
  route_ = key;
  return *this;
}

RedisCommand& RedisCommand::then(std::string_view name) {
  later_commands_.push_back(sizes_.size());
  return add(name);
}

std::optional<std::uint16_t> RedisCommand::slot() const {
  if (!route_) return std::nullopt;
  return slot_of(*route_);
}

// Not by hiredis's formatter, whose sprintf for each word costs more than all else in sending a command.
void RedisCommand::format(std::string& out, bool with_source, bool asking) const {
  const bool spells_script = script_ != nullptr && with_source;
  const char* next = words_.data();
  for (std::size_t i = 0, at = 0; i < count(); ++i) {
    const std::size_t end = i < later_commands_.size() ? later_commands_[i] : sizes_.size();
    if (asking) RedisCommand("ASKING").format(out);
    put_resp_count(out, '*', end - at);
    for (; at < end; next += sizes_[at++]) {
      std::string_view word(next, sizes_[at]);
      if (spells_script && at < 2) word = at == 0 ? "EVAL" : std::string_view(script_->source());
      put_resp_count(out, '$', word.size());
      out.append(word).append("\r\n");
    }
  }
}

}  // namespace rowstash::redis
