#include <CLI/CLI.hpp>

int main(int argc, char** argv) {
  CLI::App app("Runs declarative data pipelines and publishes Delta Lake tables.", "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  CLI11_PARSE(app, argc, argv);
  return 0;
}
