// Runs a fuzz target on each file of a folder, for builds without libFuzzer.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

#include "target.h"

// NOLINTNEXTLINE(bugprone-exception-escape): that is how a target reports a fault.
int main(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(arguments.back())) {
    std::cerr << entry.path().string() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++files;
  }
  return files > 0 ? 0 : 1;
}
