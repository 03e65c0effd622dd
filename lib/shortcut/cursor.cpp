#include "shortcut/cursor.hpp"

#include <algorithm>
#include <charconv>

namespace rowstash::shortcut {
namespace {

using TokenKind = sql::Token::Kind;

bool is_value_word(std::string_view word) {
  return sql::among(word,
                    "NULL TRUE FALSE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER CURRENT_ROLE "
                    "LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP SYSDATE ROWNUM");
}

}  // namespace

std::size_t count_parameters(std::span<const sql::Token> tokens) {
  return static_cast<std::size_t>(std::count_if(tokens.begin(), tokens.end(), [](const sql::Token& token) {
    return token.kind == TokenKind::parameter;
  }));
}

Cursor::Cursor(const sql::Scan& scan, std::span<const wire::Parameter> parameters, std::size_t start)
    : tokens_(scan.tokens), parameters_(parameters), next_(start) {}

bool Cursor::at_end() const {
  return next_ + (sees(";") ? 1 : 0) >= tokens_.size();
}

bool Cursor::sees(std::string_view text) const {
  if (next_ >= tokens_.size()) return false;
  const sql::Token& token = tokens_[next_];
  return (token.kind == TokenKind::word || token.kind == TokenKind::symbol) &&
         sql::same_word(token.text, text);
}

bool Cursor::accept(std::string_view text) {
  const bool seen = sees(text);
  if (seen) ++next_;
  return seen;
}

const sql::Token* Cursor::accept(TokenKind kind) {
  return next_ < tokens_.size() && tokens_[next_].kind == kind ? &tokens_[next_++] : nullptr;
}

std::optional<std::string_view> Cursor::name() {
  std::string_view text;
  if (const sql::Token* word = accept(TokenKind::word)) {
    if (!is_value_word(word->text)) text = word->text;
  } else if (const sql::Token* quoted = accept(TokenKind::quoted_name); quoted && quoted->text.size() > 2) {
    text = quoted->text.substr(1, quoted->text.size() - 2);
  }
  const auto is_plain = [](char c) { return !sql::is_high(c) && c != '`' && c != '"' && c != ']'; };
  if (text.empty() || !std::all_of(text.begin(), text.end(), is_plain)) return std::nullopt;
  return text;
}

std::optional<ColumnName> Cursor::column() {
  const auto first = name();
  if (!first) return std::nullopt;
  if (!accept(".")) return ColumnName{.name = *first, .is_bare = tokens_[next_ - 1].kind == TokenKind::word};
  const auto second = name();
  if (!second) return std::nullopt;
  return ColumnName{.table = *first, .name = *second};
}

const wire::Parameter* Cursor::parameter() {
  if (accept(TokenKind::parameter) == nullptr) return nullptr;
  const std::size_t index = count_parameters(tokens_.first(next_ - 1));
  return index < parameters_.size() ? &parameters_[index] : nullptr;
}

std::optional<std::uint64_t> Cursor::count() {
  if (const sql::Token* number = accept(TokenKind::number)) {
    std::uint64_t value = 0;
    const char* const last = number->text.data() + number->text.size();
    const auto [end, error] = std::from_chars(number->text.data(), last, value);
    return error == std::errc{} && end == last ? std::optional(value) : std::nullopt;
  }
  const wire::Parameter* argument = parameter();
  const auto value = argument != nullptr ? argument->integer() : std::nullopt;
  if (!value || *value < 0 || *value > INT64_MAX) return std::nullopt;
  return static_cast<std::uint64_t>(*value);
}

bool Cursor::descending() {
  return !accept("ASC") && accept("DESC");
}

std::optional<Window> Cursor::limit() {
  const auto first = accept("LIMIT") ? count() : std::nullopt;
  if (!first) return std::nullopt;
  const bool offset_first = accept(",");
  if (!offset_first && !accept("OFFSET")) return Window{0, *first};
  const auto second = count();
  if (!second) return std::nullopt;
  return offset_first ? Window{*first, *second} : Window{*second, *first};
}

}  // namespace rowstash::shortcut
