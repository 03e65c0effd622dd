// The statement shapes that save and that still take most of the server's time, and what would save more.
#pragma once

#include "advice/advice.hpp"
#include "advice/shape_totals.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

inline constexpr std::size_t longest_listed_statement = 2000;

/// Over all workers, since the start.
io::Task<advice::ShapeTotals> gather_shapes(Services& services);
/// From what they have seen since the configuration was last loaded.
io::Task<std::vector<advice::Advice>> gather_advice(Services& services);
/// Whether the server answers every read, so that savings are only forecast.
bool is_trial(const Services& services);

/// `only` is the one list that is wanted, in any case, or empty for all. Each has at most `most` rows.
io::Task<shortcut::Report> top_report(Services& services, std::string_view only, std::size_t most);
io::Task<shortcut::Report> advice_report(Services& services);
/// What is known of a shape, whichever connections sent it. Nothing if no thread remembers it.
io::Task<std::optional<shortcut::Report>> shape_report(Services& services, std::uint64_t id);

std::string in_seconds(std::chrono::duration<double> time);
/// Less any bytes that are not UTF-8, which a client of another character set may have sent.
std::string valid_utf8(std::string_view text);

}  // namespace rowstash::proxy::admin
