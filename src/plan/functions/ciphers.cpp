// AES. Absent arguments are filled in, so engines see one form.

#include "base/text.h"
#include "plan/functions/table.h"

namespace weir::plan::functions {
namespace {

/// The data, the key, the mode, the padding and `byte_options` more.
void ExpectCipher(Binding& call, std::size_t byte_options) {
  std::vector<Parameter> parameters = {kBinary, kBinary, kString, kString};
  parameters.insert(parameters.end(), byte_options, kBinary);
  call.ExpectCount(2, parameters.size());
  if (call.size() == 2) call.args().push_back(StringLiteral("GCM"));
  if (call.size() == 3) call.args().push_back(StringLiteral("DEFAULT"));
  call.args().resize(parameters.size(), MakeLiteral({std::string()}, kBinary));
  call.Expect(parameters);
}

ExprPtr ResolveAesEncrypt(Binding& call) {
  const bool has_vector = call.size() > 4 && ConstantValue(*call.arg(4)) != Value{std::string()};
  ExpectCipher(call, 2);
  const Value mode = ConstantValue(*call.arg(2)).value_or(Value());
  const bool is_repeatable =
      has_vector || (!mode.IsNull() && EqualsIgnoreCase(mode.AsString(), "ECB"));
  return call.ResultAs(is_repeatable ? "aes_encrypt" : "aes-encrypt-random", kBinary);
}

ExprPtr ResolveAesDecrypt(Binding& call) {
  ExpectCipher(call, 1);
  return call.Result(kBinary);
}

}  // namespace

std::vector<Function> CipherFunctions() {
  return {
      {"aes_encrypt", ResolveAesEncrypt},
      {.names = "aes-encrypt-random",
       .resolve = ResolveAesEncrypt,
       .stability = Stability::kRandom},
      {"aes_decrypt", ResolveAesDecrypt},
      {"try_aes_decrypt", ResolveAesDecrypt},
  };
}

}  // namespace weir::plan::functions
