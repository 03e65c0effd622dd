#include "sql/lexer.hpp"

#include <array>

#include "sql/shape.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr auto word_bytes = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c)
    table[c] = c >= 0x80 || c == '_' || c == '$' || (c >= '0' && c <= '9') ||
               ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  return table;
}();

bool in_word(char c) {
  return word_bytes[static_cast<unsigned char>(c)];
}

bool is_hex(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'f');
}

bool is_bit(char c) {
  return c == '0' || c == '1';
}

class Lexer {
 public:
  explicit Lexer(Scan& out) : out_(out), text_(out.text), dialect_(out.dialect) {}

  void run() {
    while (at_ < text_.size() && out_.readable) step();
    if (in_executable_) out_.readable = false;
    if (dialect_.encoding == Encoding::swe7 && text_.find_first_of("@[\\]^`{|}~") != npos)
      out_.readable = false;
    if (semicolons_ && out_.dialect_matters && changes_own_dialect(out_.tokens)) out_.readable = false;
    trim();
  }

 private:
  using Kind = Token::Kind;
  static constexpr std::size_t npos = std::string_view::npos;

  char byte(std::size_t index) const { return index < text_.size() ? text_[index] : '\0'; }

  template <typename Test>
  std::size_t skip(std::size_t from, Test test) const {
    while (from < text_.size() && test(text_[from])) ++from;
    return from;
  }

  /// Moves past text that the server does not ignore.
  void keep(std::size_t end) {
    first_ = std::min(first_, at_);
    if (text_[at_] != ';') last_ = end;
    at_ = end;
  }

  void emit(Kind kind, std::size_t end) {
    out_.tokens.push_back({kind, {text_.data() + at_, end - at_}});
    keep(end);
    if (out_.tokens.size() <= abridge_after_tokens) return;
    if (is_symbol(out_.tokens.back(), ')')) abridge(out_.tokens);
    if (out_.tokens.size() >= max_tokens) out_.readable = false;
  }

  void step() {
    const char c = text_[at_];
    if (is_space(c)) {
      ++at_;
    } else if (is_digit(c)) {
      number();
    } else if (in_word(c)) {
      word();
    } else {
      punctuation(c, byte(at_ + 1));
    }
  }

  void punctuation(char c, char next) {
    switch (c) {
      case '\'':
        return quoted(Kind::string, c);
      case '"':
        out_.dialect_matters = true;
        return quoted(dialect_.ansi_quotes ? Kind::quoted_name : Kind::string, c);
      case '`':
        return quoted(Kind::quoted_name, c);
      case '[':
        out_.dialect_matters = true;
        return dialect_.bracket_quotes ? quoted(Kind::quoted_name, ']') : emit(Kind::symbol, at_ + 1);
      case '?':
        out_.placeholders.push_back(out_.tokens.size());
        return emit(Kind::parameter, at_ + 1);
      case '@':
        return variable();
      case '.':
        return dot();
      case '#':
        return line_comment();
      case '-':
        if (next == '-') return dashes();
        return emit(Kind::symbol, at_ + (next != '>' ? 1 : byte(at_ + 2) == '>' ? 3 : 2));
      case '/':
        return next == '*' ? block_comment() : emit(Kind::symbol, at_ + 1);
      case '*':
        if (next != '/' || !in_executable_) return emit(Kind::symbol, at_ + 1);
        in_executable_ = false;
        return keep(at_ + 2);
      case '<':
        if (next == '=' && byte(at_ + 2) == '>') return emit(Kind::symbol, at_ + 3);
        return emit(Kind::symbol, at_ + (next == '=' || next == '>' || next == '<' ? 2 : 1));
      case '>':
        return emit(Kind::symbol, at_ + (next == '=' || next == '>' ? 2 : 1));
      case '!':
      case ':':
        return emit(Kind::symbol, at_ + (next == '=' ? 2 : 1));
      case '|':
      case '&':
        return emit(Kind::symbol, at_ + (next == c ? 2 : 1));
      case '\\':  // \N is NULL, and ends there whatever follows.
        return next == 'N' ? emit(Kind::number, at_ + 2) : emit(Kind::symbol, at_ + 1);
      case ';':
        semicolons_ = true;
        return emit(Kind::symbol, at_ + 1);
      case '\0':
        out_.readable = ++at_ == text_.size();
        return;
      default:
        return emit(Kind::symbol, at_ + 1);
    }
  }

  std::size_t word_end(std::size_t end) {
    for (; end < text_.size() && in_word(text_[end]); ++end) {
      if (!is_high(text_[end])) continue;
      out_.dialect_matters = true;
      const bool may_be_space = text_[end] == '\xA0' || text_[end] == '\xFF';
      if (may_be_space && dialect_.encoding == Encoding::single_byte) out_.readable = false;
      if (is_pair(dialect_.encoding, text_[end], byte(end + 1))) ++end;
    }
    return end;
  }

  void word() {
    const char base = lower(text_[at_]);
    if (byte(at_ + 1) == '\'' && (base == 'x' || base == 'b')) {
      const std::size_t end = skip(at_ + 2, base == 'x' ? is_hex : is_bit);
      if (byte(end) == '\'') return emit(Kind::number, end + 1);
    }
    emit(Kind::word, word_end(at_));
  }

  /// The end of the exponent that starts here, if one does.
  std::size_t exponent_end(std::size_t from) const {
    if (lower(byte(from)) != 'e') return from;
    const std::size_t digits = from + (byte(from + 1) == '+' || byte(from + 1) == '-' ? 2 : 1);
    return is_digit(byte(digits)) ? skip(digits, is_digit) : from;
  }

  void fraction(std::size_t point) {
    const std::size_t digits_end = skip(point + 1, is_digit);
    const std::size_t end = exponent_end(digits_end);
    // Some servers drop a number that ends in a bare "e", and read on.
    if (end == digits_end && lower(byte(end)) == 'e') out_.readable = false;
    emit(Kind::number, end);
  }

  // A name may start with digits, and a keyword may follow a fraction or an exponent with no space.
  void number() {
    const char base = byte(at_ + 1);
    if (text_[at_] == '0' && (base == 'x' || base == 'b')) {
      const std::size_t end = skip(at_ + 2, base == 'x' ? is_hex : is_bit);
      return end > at_ + 2 && !in_word(byte(end)) ? emit(Kind::number, end) : word();
    }
    const std::size_t end = skip(at_, is_digit);
    if (byte(end) == '.' && byte(end + 1) != '.') return fraction(end);
    if (!in_word(byte(end))) return emit(Kind::number, end);
    return exponent_end(end) != end ? emit(Kind::number, exponent_end(end)) : word();
  }

  void dot() {
    const char next = byte(at_ + 1);
    const Token* last = out_.tokens.empty() ? nullptr : &out_.tokens.back();
    const bool qualifies = last != nullptr && last->kind == Kind::word &&
                           last->text.data() + last->text.size() == text_.data() + at_;
    if (is_digit(next) && !qualifies) return fraction(at_);
    emit(Kind::symbol, at_ + (next == '.' ? 2 : 1));
    if (in_word(next)) emit(Kind::word, word_end(at_));
  }

  // A quoted name or string after the signs is a token of its own, and so is ".name" after "@@session".
  void variable() {
    if (byte(at_ + 1) == '@') return emit(Kind::variable, word_end(at_ + 2));
    std::size_t end = word_end(at_ + 1);
    while (byte(end) == '.') end = word_end(end + 1);
    emit(Kind::variable, end);
  }

  void quoted(Kind kind, char close) {
    const bool is_string = kind == Kind::string;
    for (std::size_t end = at_ + 1; end < text_.size(); ++end) {
      const char c = text_[end];
      if (c == close) {
        if (byte(++end) != close) return emit(kind, end);
      } else if (c == '\\' && is_string) {
        out_.dialect_matters = true;
        if (dialect_.backslash_escapes) ++end;
      } else if (is_high(c)) {
        // No character set has a quote as a second byte, so in a string only a backslash is in doubt.
        const char next = byte(end + 1);
        if (!is_string || next == '\\') out_.dialect_matters = true;
        if (dialect_.encoding != Encoding::utf8 && is_pair(dialect_.encoding, c, next)) ++end;
      }
    }
    out_.readable = false;
  }

  void dashes() {
    const char after = byte(at_ + 2);
    if (is_high(after)) {  // It may be a space or a control character.
      out_.dialect_matters = true;
      if (dialect_.encoding == Encoding::single_byte) out_.readable = false;
    } else if (after <= ' ' || after == '\x7F') {
      return line_comment();
    }
    emit(Kind::symbol, at_ + 1);
  }

  void line_comment() {
    comment_ = at_;
    at_ = skip(at_, [](char c) { return c != '\n' && c != '\0'; });
  }

  void block_comment() {
    const bool for_mariadb =
        dialect_.server.flavor == Flavor::mariadb && byte(at_ + 2) == 'M' && byte(at_ + 3) == '!';
    if (for_mariadb || byte(at_ + 2) == '!') return executable_comment(for_mariadb);
    const std::size_t close = text_.find("*/", at_ + 2);
    if (close == npos) {
      out_.readable = false;
      return;
    }
    read_hints(text_.substr(at_ + 2, close - at_ - 2), out_.hints);
    comment_ = at_;
    if (byte(at_ + 2) == '+') {
      if (!only_chooses_plan(text_.substr(at_ + 3, close - at_ - 3))) out_.hint_may_set = true;
      return keep(close + 2);
    }
    at_ = close + 2;
  }

  void executable_comment(bool for_mariadb) {
    const ServerVersion server = dialect_.server;
    const bool mariadb = server.flavor == Flavor::mariadb;
    const std::size_t start = at_ + (for_mariadb ? 4 : 3);
    const std::size_t digits = skip(start, is_digit) - start;
    const bool has_six = digits >= 6 && (mariadb || (server.number >= 80034 && is_space(byte(start + 6))));
    const std::size_t length = has_six ? 6 : digits >= 5 ? 5 : 0;
    const std::uint32_t version = number_in<std::uint32_t>(text_.substr(start, length)).value_or(0);
    const bool for_later_mysql = mariadb && !for_mariadb && version >= 50700 && version <= 99999;
    if (version <= server.number && !for_later_mysql) {
      in_executable_ = true;
      return keep(start + length);
    }
    // One that is not run may hold plain comments, one deep.
    bool nested = false;
    for (std::size_t end = start; end + 1 < text_.size(); ++end) {
      const std::string_view two = text_.substr(end, 2);
      if (two == "*/" && !nested) {
        comment_ = at_;
        return keep(end + 2);
      }
      if (two != (nested ? "*/" : "/*")) continue;
      nested = !nested;
      ++end;
    }
    out_.readable = false;
  }

  void trim() {
    out_.trimmed = text_;
    if (!out_.readable || out_.tokens.empty()) return;
    const Token& final = out_.tokens.back();
    const bool ends_in_semicolon = is_symbol(final, ';');
    std::size_t end = text_.find_last_not_of(" \t\r\n") + 1;
    if (comment_ != npos && ends_in_semicolon && text_.data() + comment_ > final.text.data()) {
      // The server answers a comment after the semicolon as one more statement.
      out_.tokens.push_back({Kind::symbol, empty_statement_mark});
    } else if (comment_ != npos && comment_ >= last_ && last_ > first_ && ends_past_columns(out_.tokens)) {
      end = last_;
    }
    out_.trimmed = text_.substr(first_, end - first_);
  }

  Scan& out_;
  const std::string_view text_;
  const Dialect dialect_;
  std::size_t at_ = 0;
  std::size_t first_ = npos, last_ = 0;  ///< The bounds of what was kept, less final semicolons.
  std::size_t comment_ = npos;           ///< Where the last comment that was not run starts.
  bool in_executable_ = false;
  bool semicolons_ = false;
};

void put_escaped(char c, std::string& out) {
  constexpr std::string_view letters = "0bnrtZ", meanings{"\0\b\n\r\t\x1A", 6};
  const std::size_t known = letters.find(c);
  if (c == '%' || c == '_') out.push_back('\\');  // It stays for LIKE.
  out.push_back(known != std::string_view::npos ? meanings[known] : c);
}

std::string unquote(std::string_view text, Encoding encoding, bool escapes) {
  const char close = text.back();
  text = text.substr(1, text.size() - 2);
  std::string out;
  out.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool has_next = i + 1 < text.size();
    if (has_next && escapes && c == '\\') {
      put_escaped(text[++i], out);
      continue;
    }
    out.push_back(c);
    if (c == close)
      ++i;
    else if (has_next && is_high(c) && is_pair(encoding, c, text[i + 1]))
      out.push_back(text[++i]);
  }
  return out;
}

}  // namespace

void scan(std::string_view text, const Dialect& dialect, Scan& out) {
  out.text = text;
  out.dialect = dialect;
  out.tokens.clear();
  out.placeholders.clear();
  out.hints = {};
  out.hint_may_set = false;
  out.dialect_matters = false;
  out.readable = true;
  Lexer(out).run();
  write_shape(out);
}

std::string string_value(const Token& token, const Dialect& dialect) {
  return unquote(token.text, dialect.encoding, dialect.backslash_escapes);
}

std::string name_value(const Token& token, const Dialect& dialect) {
  return token.kind == Token::Kind::quoted_name ? unquote(token.text, dialect.encoding, false)
                                                : std::string(token.text);
}

}  // namespace rowstash::sql
