#include "proxy/relay.hpp"

#include <charconv>

#include "proxy/stamps.hpp"

namespace rowstash::proxy {
namespace {

/// Counts a statement in Services::ddl_under_way.
class DdlMark {
 public:
  explicit DdlMark(Services& services) : count_(services.ddl_under_way) { ++count_; }
  DdlMark(const DdlMark&) = delete;
  ~DdlMark() { --count_; }

 private:
  std::atomic<int>& count_;
};

class Relay {
 public:
  Relay(Conversation& conversation, const Keep* keep)
      : c_(conversation),
        link_(conversation.link),
        session_(conversation.session),
        log_(*conversation.services.log),
        shape_(session_.request().shape),
        keep_(keep),
        exchange_{wire::ReplyTracker(session_.request().payload, link_.capabilities)} {}

  io::Task<wire::Outcome> run() {
    const auto owed = session_.catch_up();
    if (!owed.empty() || !c_.owed_sql.empty()) co_await catch_up(owed);

    if (session_.may_open_snapshot()) co_await await_stamp_for_snapshot(c_.services);

    c_.server_used = cache::Clock::now();
    if (session_.request().runs() && shape_->analysis.writes.definitions) ddl_.emplace(c_.services);
    if (session_.before_send({c_.services.ledger.stamp(), c_.server_used}, distrusts_catalog()))
      ticket_ = co_await log_.expect(session_.written());

    std::exception_ptr lost;
    try {
      co_await exchange();
    } catch (const Disconnect&) {
      lost = std::current_exception();
    }
    if (lost) co_await abandon(lost);

    const wire::Outcome outcome = exchange_.tracker.outcome();
    if (shape_->analysis.kind == sql::Kind::kill && session_.request().runs() && outcome.error == 0) kill();
    const bool settled = session_.after_reply(outcome, cache::Clock::now(), distrusts_catalog());
    if (ticket_ || settled) co_await publish();
    if (settled) session_.forget_written();
    ddl_.reset();
    if (c_.passed_on_by != 0) co_await tell_shortcuts(c_, session_.settled());
    co_await link_.client.write(link_.held(exchange_));
    link_.drop(exchange_);
    co_return outcome;
  }

 private:
  // DDL's mark stays until it has retired the catalog, so these two are read in this order.
  bool distrusts_catalog() const {
    if (shape_->analysis.writes.empty()) return false;
    return c_.services.ddl_under_way.load() != 0 || c_.services.catalog.version() != shape_->catalog_version;
  }

  io::Task<> catch_up(const std::vector<std::string>& commands) {
    const wire::Command command = session_.request().command;
    if (!c_.owed_sql.empty() && (command == wire::Command::query || command == wire::Command::execute)) {
      const std::string sql = std::string(session::probe_mark) + std::exchange(c_.owed_sql, {});
      co_await c_.run_own(wire::encode_query(sql, link_.capabilities), 0);
    }
    for (const std::string& skipped : commands) co_await c_.run_own(skipped, 0);
  }

  /// Ends with the last part of the reply held.
  io::Task<> exchange() {
    const bool is_long = session_.request().payload.size() == wire::full_frame;
    const std::string_view payload = session_.outgoing();
    const bool only_closes = payload.empty() && !session_.request().payload.empty();
    for (const std::uint32_t id : session_.take_closed()) link_.queue(wire::encode_close(id));
    if (!only_closes) link_.queue(payload);
    co_await link_.flush();
    if (is_long) co_await pass_from_client(wire::full_frame);

    co_await link_.receive(exchange_, keep_ != nullptr ? keep_->limit : 0);
    if (keep_ != nullptr) offer_result();
    while (!exchange_.tracker.done()) {
      co_await pass_part();
      co_await link_.receive(exchange_, 0);
    }
  }

  void offer_result() {
    if (!exchange_.tracker.done() || exchange_.held > keep_->limit) return keep_->take(std::nullopt, true);
    keep_->take(wire::parse_result(link_.held(exchange_), link_.capabilities, session_.request().binary()),
                false);
  }

  io::Task<> pass_part() {
    // The end of each of several results acknowledges what came before it.
    if (ticket_ && exchange_.tracker.outcome().results > results_published_) {
      results_published_ = exchange_.tracker.outcome().results;
      const auto next = co_await log_.expect(session_.written());
      co_await publish();
      ticket_ = next;
    }
    co_await link_.client.write(link_.held(exchange_));
    link_.drop(exchange_);
    if (!link_.client.is_open()) {
      if (!ticket_) throw Disconnect(Disconnect::Cause::ordinary, "lost the client: " + link_.client.error());
      // The server may still commit, and only the end of its reply says when that is over.
      link_.server.end_output();
    }
    if (exchange_.tracker.wants_file()) {
      co_await pass_from_client(1);
      exchange_.tracker.file_sent();
    }
  }

  io::Task<> pass_from_client(std::size_t last_is_under) {
    if (!std::exchange(c_.consumed, true))
      link_.client.consume(wire::header_size + session_.request().payload.size());
    session_.release_payload();
    return link_.pass_frames_until(last_is_under);
  }

  io::Task<> publish() {
    if (!ticket_) ticket_ = co_await log_.expect(session_.written());
    sql::Writes widened;
    const bool widens = distrusts_catalog() && !session_.written().empty();
    if (widens) {
      widened = session_.written();
      widened.everything = true;
    }
    const sql::Writes& writes = widens ? widened : session_.written();
    co_await log_.commit(*std::exchange(ticket_, std::nullopt), writes, session_.unlogged());
  }

  /// A statement whose end is not known counts as committed.
  io::Task<> abandon(std::exception_ptr cause) {
    link_.server.close();
    if (ticket_) co_await publish();
    if (c_.passed_on_by != 0) co_await tell_shortcuts(c_, true);
    // As it leaves, the server may have sent rows or an error.
    co_await link_.client.write(link_.server.input());
    std::rethrow_exception(cause);
  }

  void kill() {
    const std::string id = sql::operand(session_.request().scan, sql::Kind::kill).name;
    std::uint32_t number = 0;
    if (std::from_chars(id.data(), id.data() + id.size(), number).ec == std::errc())
      c_.services.flights.kill(number);
  }

  Conversation& c_;
  Link& link_;
  session::Session& session_;
  changes::ChangeLog& log_;
  const session::ShapePtr shape_;
  const Keep* keep_;
  Exchange exchange_;
  std::optional<changes::ChangeLog::Ticket> ticket_;
  std::uint32_t results_published_ = 0;
  std::optional<DdlMark> ddl_;
};

}  // namespace

io::Task<wire::Outcome> relay(Conversation& conversation, const Keep* keep) {
  Relay one(conversation, keep);
  co_return co_await one.run();
}

io::Task<> tell_shortcuts(Conversation& conversation, bool settled) {
  const auto& shortcuts = conversation.services.shortcuts;
  for (std::size_t i = 0; i < shortcuts.size(); ++i)
    if ((conversation.passed_on_by >> i & 1) != 0)
      co_await shortcuts[i]->after_passed(conversation.id, settled);
  if (settled) conversation.passed_on_by = 0;
}

}  // namespace rowstash::proxy
