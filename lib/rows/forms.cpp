#include "rows/forms.hpp"

#include "rows/reply.hpp"

namespace rowstash::rows {

// All else is kept as it is written, since it may end up in the name or the type of a column.
void put_form(std::string& key, const Plan& plan, const sql::Scan& scan,
              std::span<const wire::Parameter> parameters) {
  const char* written = scan.trimmed.data();
  std::size_t parameter = 0;
  const auto put_up_to = [&](const char* end, std::size_t parameters_before) {
    wire::put_lenenc_string(key, {written, end});
    for (; parameter < std::min(parameters_before, parameters.size()); ++parameter) {
      const wire::Parameter& value = parameters[parameter];
      key += {static_cast<char>(value.type), value.is_null ? 'n' : value.is_unsigned ? 'u' : 's'};
      wire::put_lenenc_string(key, value.bytes);
    }
  };
  for (const sql::Range values : plan.filter_values) {
    const std::string_view first = scan.tokens[values.first].text, last = scan.tokens[values.end - 1].text;
    if (first.data() < written) continue;
    put_up_to(first.data(), scan.parameters_before(values.first));
    key += static_cast<char>(scan.tokens[values.first].kind);
    written = last.data() + last.size();
    parameter = scan.parameters_before(values.end);
  }
  put_up_to(scan.trimmed.data() + scan.trimmed.size(), parameters.size());
}

// Computing may take a little longer than the server does, since the server's time is what is scarce. A form
// whose tries keep coming to nothing is tried only now and then.
Form::Standing Form::standing(cache::Time now) {
  constexpr std::size_t least_steps = 5000, steps_in_a_microsecond = 50;
  const std::lock_guard lock(mutex_);
  const bool has_matched = described_ == Described::by_text && matches_[0] + matches_[1] >= matches_needed;
  const std::size_t most_steps =
      least_steps + steps_in_a_microsecond * static_cast<std::size_t>(highest_cost_.count());
  return {.heads = heads_,
          .is_trusted = {has_matched || matches_[0] >= matches_needed,
                         (has_matched && matches_[1] > 0) || matches_[1] >= matches_needed},
          .vouched = vouched_,
          .cost = cost_,
          .most_steps = most_steps,
          .last_steps = last_steps_,
          .is_stopped = now < stopped_until_,
          .is_split = now < split_until_,
          .is_worth_trying = wasted_steps_ < 4 * most_steps || ++reads_ % 32 == 0};
}

bool Form::takes_check() {
  const std::lock_guard lock(mutex_);
  return ++unchecked_ % between_checks == 0;
}

void Form::on_answer(const cache::Entry& answer, bool has_stood) {
  const wire::ResultSet& result = answer.result;
  const std::lock_guard lock(mutex_);
  cost_ = cost_.count() == 0 ? answer.cost : (3 * cost_ + answer.cost) / 4;
  highest_cost_ = std::max(highest_cost_ - highest_cost_ / 16, answer.cost);
  if (result.warnings != 0 || answer.stamp.life == 0) return;
  if (!has_stood) {
    heads_ = {};
    matches_ = {};
  }
  if (!has_stood || answer.stamp.position >= vouched_.stamp.position)
    vouched_ = {answer.stamp, answer.created};
  std::shared_ptr<const Head>& head = heads_[result.row_count == 0 ? 0 : 1];
  // Which plan the server takes for other values cannot be foreseen.
  if (head && head->empty.head != result.head && described_ != Described::as_last)
    (described_ == Described::by_plan ? split_until_ : stopped_until_) = answer.arrived + rest;
  if (head && head->empty.head == result.head && head->empty.head_warnings != wire::ResultSet::not_counted)
    return;
  if (head && head->empty.head == result.head && result.head_warnings == wire::ResultSet::not_counted) return;
  head = std::make_shared<const Head>(result);
  if (described_ == Described::by_text) heads_ = {head, head};
}

void Form::on_try(bool gave_result, std::size_t steps) {
  const std::lock_guard lock(mutex_);
  last_steps_ = gave_result ? std::max<std::size_t>(steps, 1) : 0;
  wasted_steps_ = gave_result ? 0 : wasted_steps_ + steps;
}

void Form::on_match(bool has_rows) {
  const std::lock_guard lock(mutex_);
  unsigned& matches = matches_[has_rows ? 1 : 0];
  matches = std::min(matches + 1, matches_needed);
}

void Form::stop(cache::Time now) {
  const std::lock_guard lock(mutex_);
  stopped_until_ = now + rest;
  matches_ = {};
}

std::shared_ptr<Form> Forms::find(const std::string& key, const Plan& plan) {
  return find_in(forms_, key, plan,
                 plan.has_steady_columns ? Form::Described::by_text : Form::Described::by_plan);
}

std::shared_ptr<Form> Forms::find_statement(const std::string& entry_key, const Plan& plan) {
  return find_in(statements_, entry_key, plan, Form::Described::as_last);
}

std::shared_ptr<Form> Forms::find_in(Table& table, const std::string& key, const Plan& plan,
                                     Form::Described described) {
  constexpr std::size_t of_form = 512, of_column = 768;
  if (Kept kept = table.get(key); kept.form) return std::move(kept.form);
  auto form = std::make_shared<Form>(described);
  table.put(key, {form, key.size() + of_form + of_column * plan.blocks.front().outputs.size()});
  return form;
}

}  // namespace rowstash::rows
