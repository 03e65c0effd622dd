#include "sql/statement.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::string_view query_words = "select with values table";
constexpr std::string_view change_words = "insert replace update delete";

class StatementReader {
 public:
  StatementReader(QueryWalker& query, Range statement, bool alone)
      : query_(query),
        t_(query.tokens()),
        findings_(query.findings()),
        at_(statement.first),
        end_(statement.end),
        alone_(alone) {}

  Kind read() {
    const bool was_alone = alone_, has_limit = skip_time_limit(), wrapped = unwrap();
    alone_ = alone_ && !wrapped && !has_limit;
    if (wrapped || !may_open_nothing()) findings_.opens = true;
    const bool is_query = is(query_words) || t_.symbol(at_, "(");
    const Kind kind = at_ < end_ ? read_plain() : Kind::other;
    if (!has_limit || wrapped) return wrapped ? Kind::other : kind;
    if (!was_alone || !is_query || kind == Kind::change) return Kind::other;
    findings_.result.wrapped = true;
    return Kind::select;
  }

 private:
  bool is(std::string_view keywords, std::size_t ahead = 0) const {
    return at_ + ahead < end_ && t_.word(at_ + ahead, keywords);
  }
  Range rest(std::size_t ahead = 0) const { return {at_ + ahead, end_}; }

  /// Whether only the tables and functions that it names can make the statement hold anything. MySQL keeps
  /// metadata locks after most other SHOW statements, even SHOW VARIABLES.
  bool may_open_nothing() const {
    return is(query_words) || t_.symbol(at_, "(") || is("do set use kill get") ||
           (is("show") && is("warnings errors count engines grants processlist", 1));
  }

  /// A time limit changes only whether the statement fails.
  bool skip_time_limit() {
    const bool found = is("set") && is("statement", 1) && is("max_statement_time", 2) &&
                       t_.symbol(at_ + 3, "=") && t_.is_value(at_ + 4) && is("for", 5);
    if (found) at_ += 6;
    return found;
  }

  /// Moves past words that make the server run, or partly run, the statement after them.
  bool unwrap() {
    const std::size_t start = at_;
    while (is("set") && is("statement", 1) && t_.is_name(at_ + 2)) {
      const std::size_t word = t_.find_if(rest(), [&](std::size_t at) { return t_.word(at, "for"); });
      const std::uint32_t before = findings_.result.effects;
      read_assignments(query_, {at_ + 2, word});
      // The server puts these settings back afterwards.
      findings_.result.effects &= before | ~changes_settings;
      at_ = std::min(word + 1, end_);
    }
    const bool analyzes = is("analyze") && !is("table tables local no_write_to_binlog", 1);
    if (analyzes || is("explain describe desc")) {
      findings_.result.reads_unlisted = true;
      at_ = t_.find_if(rest(), [&](std::size_t at) {
        return t_.word(at, query_words) || t_.word(at, change_words) || t_.symbol(at, "(");
      });
    }
    return at_ != start;
  }

  Kind read_plain() {
    if (is("load") && is("data xml", 1)) {
      read_load(query_, rest());
      return Kind::change;
    }
    if (is(change_words) || is(query_words) || t_.symbol(at_, "(")) {
      const Tree& tree = query_.statement(rest());
      if (tree.verb == Tree::Verb::select) return lone_call().value_or(Kind::select);
      read_dml(query_, tree);
      return Kind::change;
    }
    if (is("do")) {
      query_.walk(rest(1));
      return lone_call().value_or(Kind::other);
    }
    if (is("begin commit rollback") || (is("start") && is("transaction", 1))) return read_boundary();
    if (is("prepare execute")) return read_dynamic();
    if (is("kill")) return read_kill();
    if (is("rowstash") && alone_) return Kind::admin;
    if (!read_about_connection() && !read_about_objects()) findings_.run_opaque();
    return Kind::other;
  }

  /// The kind of a SELECT or DO that is only one call of a function that the session follows.
  std::optional<Kind> lone_call() const {
    if (!is("select do") || at_ + 2 >= end_ || !t_.symbol(at_ + 2, "(") || findings_.result.reads_unlisted)
      return std::nullopt;
    const std::size_t after = t_.skip(t_.next(at_ + 2), "as");
    if (after != end_ && (after + 1 != end_ || !(t_.is_name(after) || t_.is(after, Token::Kind::string))))
      return std::nullopt;
    const Range arguments = t_.inside(at_ + 2);
    const bool named = t_.is(arguments.first, Token::Kind::string);
    if (is("found_rows", 1) && is("select") && arguments.empty()) return Kind::found_rows;
    if (is("release_all_locks", 1) && arguments.empty()) return Kind::release_all_locks;
    if (is("release_lock", 1) && named && arguments.size() == 1) return Kind::release_lock;
    const std::size_t timeout = arguments.first + (t_.symbol(arguments.first + 2, "-") ? 3 : 2);
    if (is("get_lock", 1) && named && t_.symbol(arguments.first + 1, ",") && t_.is_value(timeout) &&
        timeout + 1 == arguments.end)
      return Kind::get_lock;
    return std::nullopt;
  }

  Kind read_boundary() {
    if (is("rollback") && t_.has(rest(), "to")) return Kind::other;
    findings_.add(ends_transaction);
    return is("begin start") ? Kind::begin : Kind::finish;
  }

  Kind read_dynamic() {
    const bool prepares = is("prepare");
    const bool plain = t_.is_name(at_ + 1) && (prepares ? is("from", 2) : at_ + 2 == end_ || is("using", 2));
    if (plain) query_.walk(rest(3));
    query_.may_assign(rest());
    // The session judges an EXECUTE by the statement that it runs, so its arguments must do nothing.
    const bool acts =
        findings_.result.effects != 0 || findings_.result.reads_unlisted || findings_.calls_stored_function;
    if (alone_ && plain && !acts && is_ascii(t_.name(at_ + 1)))
      return prepares ? Kind::prepare : Kind::execute;
    findings_.run_opaque();
    return Kind::other;
  }

  Kind read_kill() {
    const std::size_t id = t_.skip(at_ + 1, "hard soft query connection");
    query_.walk({id, end_});
    const bool is_number = t_.is_value(id) && !t_.is(id, Token::Kind::string);
    return is_number && id + 1 == end_ ? Kind::kill : Kind::other;
  }

  bool read_about_connection() {
    if (is("set")) {
      read_assignments(query_, rest(1));
    } else if (is("use")) {
      findings_.add(changes_settings);
      if (t_.is_name(at_ + 1)) query_.use_schema(at_ + 1);
    } else if (is("show")) {
      if (is("warnings errors count", 1)) findings_.add(asks_diagnostics);
      if (t_.has(rest(), "table index indexes keys")) findings_.result.reads_unlisted = true;
      if (t_.has(rest(), "variables")) findings_.add_use(shows_variables);
      if (is("grants", 1) || is("user", 2)) query_.assigns_none(rest());
      query_.walk({t_.find(rest(), "where"), end_});
    } else if (is("get")) {
      findings_.add(asks_diagnostics);
    } else if (is("signal resignal")) {
      query_.walk({t_.find(rest(), "set"), end_});
    } else if (is("call")) {
      read_call();
    } else if (is("lock")) {
      findings_.add(is("instance", 1) ? ends_transaction : ends_transaction | locks_tables);
      if (is("instance", 1))
        findings_.add_use(opens_handle);
      else if (!is("table tables", 1))
        findings_.add_use(leaves_unknown);
      findings_.result.reads_unlisted = true;
    } else if (is("unlock")) {
      findings_.add(alone_ && is("table tables", 1) ? ends_transaction | unlocks_tables : ends_transaction);
    } else if (is("xa")) {
      findings_.add(ends_transaction);
      if (!is("recover", 1)) findings_.result.xa = alone_ && is("commit rollback", 1) ? Xa::ends : Xa::opens;
      // A prepared transaction may be another connection's.
      if (is("commit", 1) && !t_.has(rest(), "phase")) findings_.write_everything();
    } else if (is("handler checksum")) {
      findings_.add(locks_rows);
      if (is("handler")) findings_.add_use(opens_handle);
      findings_.result.reads_unlisted = true;
    } else {
      return is("savepoint release deallocate help") || (is("drop") && is("prepare", 1));
    }
    return true;
  }

  void read_call() {
    std::size_t at = at_ + 1;
    const std::optional<TableName> name = query_.object_name(at);
    // A package's procedure has three names, and those of sys run dynamic SQL.
    if (!name || t_.symbol(at, ".") || same_word(name->schema, "sys")) return findings_.run_opaque();
    findings_.call_procedure(*name);
    query_.walk({at, end_});
    query_.may_assign({at, end_});  // Any parameter may be OUT.
  }

  bool read_about_objects() {
    const bool of_accounts = read_account_change(query_, rest());
    if (of_accounts) query_.assigns_none(rest());
    if (alone_ && (of_accounts || is("truncate"))) findings_.result.commits = true;
    return of_accounts || read_ddl(query_, rest(), alone_) || read_upkeep(query_, rest());
  }

  QueryWalker& query_;
  const Tokens& t_;
  Findings& findings_;
  std::size_t at_;
  const std::size_t end_;
  bool alone_;
};

}  // namespace

Kind read_statement(QueryWalker& query, Range statement, bool alone) {
  return StatementReader(query, statement, alone).read();
}

}  // namespace rowstash::sql
