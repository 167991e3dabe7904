#include "plan/functions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "plan/coercion.h"

namespace weir::plan {
namespace {

using enum TypeKind;
using ::testing::HasSubstr;

/// Relative to the checkout, where CTest runs the tests.
constexpr const char* kManual = "docs/functions.md";

std::string Paragraph(const std::string& title, FunctionKind kind) {
  constexpr std::size_t kWidth = 100;
  std::string text;
  std::string line = "**" + title + ":**";
  for (const std::string& name : FunctionNames()) {
    if (FindFunction(name) != kind) continue;
    const std::string word = "`" + name + "`";
    if (line.size() + 1 + word.size() > kWidth) {
      text += std::exchange(line, word) + "\n";
    } else {
      line += " " + word;
    }
  }
  return "\n" + text + line + "\n";
}

TEST(FunctionTable, TheManualListsEveryFunction) {
  std::ifstream file(kManual);
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  const std::string heading = "\n## All functions\n";
  ASSERT_THAT(manual, HasSubstr(heading)) << "run this from the root of the checkout";
  const std::string expected = manual.substr(0, manual.find(heading)) + heading +
                               Paragraph("Scalar", FunctionKind::kScalar) +
                               Paragraph("Aggregate", FunctionKind::kAggregate) +
                               Paragraph("Window", FunctionKind::kWindow) +
                               Paragraph("Generator", FunctionKind::kGenerator);
  if (std::getenv("WEIR_UPDATE_DOCS") != nullptr) std::ofstream(kManual) << expected;
  EXPECT_TRUE(manual == expected) << kManual << " is out of date. To regenerate its list, run "
                                  << "this test once with WEIR_UPDATE_DOCS=1";
}

std::string Refusal(const std::string& name, std::vector<ExprPtr> args) {
  try {
    return "accepted as " + MakeCall(name, std::move(args))->type.ToString();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(FunctionTable, RefusalsSayWhatIsWrong) {
  EXPECT_THAT(Refusal("colaesce", {}), HasSubstr("did you mean 'coalesce'?"));
  EXPECT_THAT(Refusal("round", {}), HasSubstr("round takes 1 or 2 arguments, not 0"));
  EXPECT_THAT(Refusal("abs", {BoolLiteral(true)}),
              HasSubstr("argument 1 of 'abs' must be a number, not BOOLEAN"));
  EXPECT_THAT(Refusal("+", {StringLiteral("a"), StringLiteral("b")}), HasSubstr("with ||"));
}

/// Every list of up to `most` of the samples.
std::vector<std::vector<ExprPtr>> ArgumentLists(const std::vector<ExprPtr>& samples,
                                                std::size_t most) {
  std::vector<std::vector<ExprPtr>> lists = {{}};
  for (std::size_t next = 0; lists[next].size() < most; ++next) {
    for (const ExprPtr& sample : samples) {
      std::vector<ExprPtr> longer = lists[next];
      longer.push_back(sample);
      lists.push_back(std::move(longer));
    }
  }
  return lists;
}

TEST(FunctionTable, AnyArgumentsAreAcceptedOrRefusedCleanly) {
  const std::vector<ExprPtr> samples = {NullOf(kNull), IntLiteral(1), StringLiteral("a"),
                                        Ref(NewColumn("a", DataType::Array(kInt))),
                                        Ref(NewColumn("m", DataType::Map(kString, kDate)))};
  const std::vector<std::vector<ExprPtr>> lists = ArgumentLists(samples, 3);
  for (const std::string& name : FunctionNames()) {
    SCOPED_TRACE(name);
    for (const std::vector<ExprPtr>& args : lists) {
      ASSERT_EQ(Refusal(name, args).find("INTERNAL"), std::string::npos) << Refusal(name, args);
    }
  }
}

TEST(Coercion, ConstantsFoldOnlyWhenTheyCannotFail) {
  const auto sum = [](int a, int b) { return MakeCall("+", {IntLiteral(a), IntLiteral(b)}); };
  EXPECT_EQ(ConstantValue(*sum(1, 2)), Value{std::int64_t{3}});
  EXPECT_EQ(ConstantValue(*sum(2147483647, 1)), std::nullopt);
  EXPECT_EQ(ConstantValue(*MakeCast(IntLiteral(128), kByte, {})), std::nullopt);
}

TEST(Coercion, TextIsNotStoredAsAnotherType) {
  EXPECT_TRUE(CanStoreAssign(kLong, kInt));
  EXPECT_TRUE(CanStoreAssign(DataType::Array(kDate), DataType::Array(kString)));
  EXPECT_FALSE(CanStoreAssign(kString, kInt));
  EXPECT_FALSE(CanStoreAssign(DataType::Array(kInt), kString));
}

}  // namespace
}  // namespace weir::plan
