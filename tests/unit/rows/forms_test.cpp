#include "rows/forms.hpp"

#include <boost/test/unit_test.hpp>

#include "rows/reply.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::rows {
namespace {

const cache::Time answered = cache::Time() + std::chrono::hours(5);

cache::Entry answer_named(std::string_view column) {
  return {.result = wire::text_result({&column, 1}, {}, {}), .stamp = {1, 1}, .arrived = answered};
}

/// After the server has vouched for one description, and then given another.
Form::Standing described_twice(Form::Described described, cache::Time now) {
  Form form(described);
  form.on_answer(answer_named("one"), false);
  for (unsigned i = 0; i < Form::matches_needed; ++i) form.on_match(false);
  BOOST_TEST(form.standing(answered).is_trusted[0]);
  form.on_answer(answer_named("other"), true);
  return form.standing(now);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(forms)

BOOST_AUTO_TEST_CASE(a_second_description_stops_a_form_that_should_have_only_one) {
  BOOST_TEST(described_twice(Form::Described::by_text, answered).is_stopped);
  BOOST_TEST(!described_twice(Form::Described::by_text, answered + Form::rest).is_stopped);
}

BOOST_AUTO_TEST_CASE(a_second_description_splits_a_form_whose_plan_may_change) {
  const Form::Standing standing = described_twice(Form::Described::by_plan, answered);
  BOOST_TEST((standing.is_split && !standing.is_stopped));
  BOOST_TEST(!described_twice(Form::Described::by_plan, answered + Form::rest).is_split);
}

BOOST_AUTO_TEST_CASE(one_statement_keeps_its_last_description) {
  const Form::Standing standing = described_twice(Form::Described::as_last, answered);
  BOOST_TEST((standing.is_trusted[0] && !standing.is_split && !standing.is_stopped));
  BOOST_TEST(standing.heads[0]->empty.head == answer_named("other").result.head);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::rows
