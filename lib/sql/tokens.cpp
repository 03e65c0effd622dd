#include "sql/tokens.hpp"

#include "sql/shape.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

Tokens::Tokens(const Scan& scan) : scan_(scan), close_(scan.tokens.size()), readable_(scan.readable) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < close_.size() && readable_; ++at) {
    const Token& token = scan.tokens[at];
    if (is_symbol(token, '(')) {
      open.push_back(at);
      too_deep_ = too_deep_ || open.size() > max_depth;
    } else if (is_symbol(token, ')')) {
      readable_ = !open.empty();
      if (!readable_) break;
      close_[open.back()] = static_cast<std::uint32_t>(at);
      open.pop_back();
    } else if (is_symbol(token, ';')) {
      readable_ = open.empty();
    }
  }
  readable_ = readable_ && open.empty();
}

bool Tokens::is_bare(std::size_t at) const {
  if (!is(at, Token::Kind::word) || (at > 0 && symbol(at - 1, "."))) return false;
  const std::vector<Token>& tokens = scan_.tokens;
  return !(symbol(at + 1, ".") && is(at + 2, Token::Kind::word) && adjacent(tokens[at], tokens[at + 1]) &&
           adjacent(tokens[at + 1], tokens[at + 2]));
}

bool Tokens::word(std::size_t at, std::string_view keywords) const {
  return is(at, Token::Kind::word) && among(text(at), keywords) && is_bare(at);
}

bool Tokens::is_value(std::size_t at) const {
  return is(at, Token::Kind::number) || is(at, Token::Kind::string) || is(at, Token::Kind::parameter);
}

std::size_t Tokens::skip(std::size_t at, std::string_view keywords) const {
  while (word(at, keywords)) ++at;
  return at;
}

std::size_t Tokens::find(Range range, std::string_view keywords) const {
  return find_if(range, [&](std::size_t at) { return word(at, keywords); });
}

std::size_t Tokens::find_symbol(Range range, std::string_view text) const {
  return find_if(range, [&](std::size_t at) { return symbol(at, text); });
}

}  // namespace rowstash::sql
