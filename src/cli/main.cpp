#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>

#include "base/as_error.h"
#include "base/cancel.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "storage/storage.h"

namespace weir::cli {
namespace {

struct Arguments {
  std::string folder = ".";
  pipeline::ProjectOptions project;
  std::vector<std::string> settings;
  update::UpdateOptions update;
  SqlOptions sql;
  update::MaintainOptions maintain;
  update::RollbackOptions rollback;
  std::string table;
  std::string where;
  std::string connection;
  std::vector<std::string> files;
  bool json = false;
  std::optional<bool> continuous;
  std::string remote;
};

/// Leaves out which options exclude each other and repeat, which would crowd out what they do.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_max() == 0 || option->get_positional()
               ? ""
               : " " + option->get_type_name();
  }
};

void AddConfOption(CLI::App& command, Arguments& arguments) {
  const auto is_setting = [](const std::string& text) {
    return text.find('=') == std::string::npos || text.starts_with('=') ? "write KEY=VALUE" : "";
  };
  command.add_option("--conf", arguments.settings, "Sets ${KEY} and :KEY; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->check(is_setting);
}

void AddProjectOptions(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--spec", arguments.project.spec,
                  "The project file; by default the nearest weir.yml")
      ->type_name("FILE");
  AddConfOption(command, arguments);
  command.add_option("--target", arguments.project.target)->group("");
}

void AddUpdateOptions(CLI::App& command, Arguments& arguments) {
  update::UpdateOptions& update = arguments.update;
  CLI::Option* refresh =
      command.add_option("--refresh", update.refresh, "Updates only these tables");
  CLI::Option* full = command.add_option(
      "--full-refresh", update.full_refresh,
      "Rebuilds these tables, and those that stream from them, from their sources");
  for (CLI::Option* list : {refresh, full}) list->type_name("A,B")->delimiter(',');
  command
      .add_flag("--full-refresh-all", update.full_refresh_all,
                "Rebuilds every table that allows it")
      ->excludes(refresh, full);
  command
      .add_option("--reset-checkpoint", update.reset_checkpoints,
                  "Has these flows read their sources from the start; their rows stay")
      ->type_name("A,B")
      ->delimiter(',');
  command.add_flag("--force", update.force, "Goes ahead even if rows would be lost");
  command.add_flag("--json", arguments.json, "Prints the report as JSON");
  AddProjectOptions(command, arguments);
}

void AddRepairOptions(CLI::App& command, Arguments& arguments, bool& dry_run, bool& force) {
  command.add_flag("--dry-run", dry_run, "Only says what it would change");
  command.add_flag("--force", force, "Goes ahead even if rows would be lost");
  command.add_flag("--json", arguments.json, "Prints the report as JSON");
  AddProjectOptions(command, arguments);
}

void AddRepairCommands(CLI::App& app, Arguments& arguments) {
  CLI::App* backfill = app.add_subcommand(
      "backfill", "Computes some of a table's rows anew, and what was made of them");
  backfill->add_option("TABLE", arguments.table, "The table to repair")->required();
  backfill->add_option("--where", arguments.where, "Which rows, by the table's columns")
      ->type_name("PREDICATE")
      ->required();
  backfill->footer("Example:\n  weir backfill sales --where \"day = '2026-05-02'\"");

  CLI::App* replay = app.add_subcommand(
      "replay",
      "Replaces the rows of files that were corrected, or withdraws those of removed ones");
  replay->add_option("FILE", arguments.files, "Landed files, or folders of them")->required();
  for (CLI::App* command : {backfill, replay}) {
    AddRepairOptions(*command, arguments, arguments.update.dry_run, arguments.update.force);
    command->add_flag("--development", arguments.update.development,
                      "Fails at once, with no retries");
  }

  CLI::App* rollback = app.add_subcommand(
      "rollback", "Restores the rows, schemas and progress from before the last update");
  rollback->add_option("--to", arguments.rollback.to, "Restores this release instead")
      ->type_name("N");
  AddRepairOptions(*rollback, arguments, arguments.rollback.dry_run, arguments.rollback.force);
}

void AddCheckCommand(CLI::App& app, Arguments& arguments) {
  CLI::App* check = app.add_subcommand(
      "check", "Says whether weir supports all that some files use; needs no project or data");
  check->add_option("FILE", arguments.files, "Source files, or folders of them")->required();
  check->add_flag("--json", arguments.json, "Prints the report as JSON");
  AddConfOption(*check, arguments);
}

void AddSourceCommands(CLI::App& app, Arguments& arguments) {
  CLI::App* connection = app.add_subcommand("connection", "Tests a source, or tidies up at it");
  connection->require_subcommand(1);
  CLI::App* test = connection->add_subcommand(
      "test", "Checks access and prerequisites, and prints the statements that fix them");
  CLI::App* drop = connection->add_subcommand(
      "drop", "Removes what weir made at the source, such as its replication slot");
  drop->add_flag("--force", arguments.update.force, "Goes ahead even if changes would be lost");
  for (CLI::App* command : {test, drop})
    command->add_option("NAME", arguments.connection, "One of `connections`")->required();

  CLI::App* drift = app.add_subcommand(
      "drift", "Shows how ingested tables have changed at their source; exits 1 if any has");
  for (CLI::App* command : {test, drop, drift}) {
    command->add_flag("--json", arguments.json, "Prints the report as JSON");
    AddProjectOptions(*command, arguments);
  }
}

void AddCommands(CLI::App& app, Arguments& arguments) {
  CLI::App* init = app.add_subcommand("init", "Writes a small project that runs");
  init->add_option("DIR", arguments.folder, "Where to put it; by default here");

  CLI::App* run = app.add_subcommand("run", "Processes what is new, and publishes it all at once");
  AddUpdateOptions(*run, arguments);
  run->add_flag("--development", arguments.update.development, "Fails at once, with no retries");
  run->add_option("--timeout", arguments.update.timeout, "Stops after this long, such as 2h")
      ->type_name("TIME");
  run->add_flag("--profile", arguments.update.profile,
                "Shows where the time went, with spills, skewed keys and small files");
  run->add_flag(
      "--continuous,!--once", arguments.continuous,
      "Keeps running, and publishes what arrives; --once overrides `continuous` in weir.yml");
  run->add_option("--remote", arguments.remote)->group("");
  run->footer(
      "Examples:\n  weir run\n  weir run --refresh orders,revenue\n"
      "  weir run --full-refresh orders --conf landing=/data/archive");

  CLI::App* dry_run =
      app.add_subcommand("dry-run", "Checks the whole pipeline, and writes nothing");
  AddUpdateOptions(*dry_run, arguments);

  CLI::App* plan =
      app.add_subcommand("plan", "Says what an update would do, why, and what it would lose");
  AddUpdateOptions(*plan, arguments);

  AddCheckCommand(app, arguments);
  AddRepairCommands(app, arguments);
  AddSourceCommands(app, arguments);

  CLI::App* maintain = app.add_subcommand(
      "maintain", "Compacts and clusters tables, and removes what is no longer needed");
  maintain->add_option("TABLE", arguments.maintain.tables, "By default, all of the pipeline's");
  maintain
      ->add_option("--retain", arguments.maintain.retain,
                   "Keeps old versions only this long, such as 12h, or 0 after an erasure")
      ->type_name("TIME");
  maintain->add_flag("--dry-run", arguments.maintain.dry_run, "Only says what it would do");
  maintain->add_flag("--json", arguments.json, "Prints the report as JSON");
  AddProjectOptions(*maintain, arguments);

  CLI::App* sql = app.add_subcommand("sql", "Runs a Spark SQL statement on the latest release");
  sql->add_option("QUERY", arguments.sql.text,
                  "A query, DESCRIBE, SHOW TABLES, DELETE or UPDATE; - reads standard input")
      ->required();
  CLI::Option* format = sql->add_option("--format", arguments.sql.format,
                                        "table (the default), csv, or json: one object a line")
                            ->type_name("NAME")
                            ->check(CLI::IsMember({"table", "csv", "json"}).description(""));
  sql->add_flag_callback(
         "--json", [&] { arguments.sql.format = "json"; }, "The same as --format json")
      ->excludes(format);
  sql->add_flag("--verbatim", arguments.sql.verbatim,
                "In CSV, puts no ' before text that a spreadsheet would run as a formula");
  CLI::Option* release =
      sql->add_option("--release", arguments.sql.query.release, "Reads an earlier release")
          ->type_name("N");
  sql->add_flag("--staged", arguments.sql.query.staged,
                "Includes what the last update wrote but did not publish")
      ->excludes(release);
  sql->add_flag("--dry-run", arguments.sql.dry_run, "Only says what DELETE or UPDATE would change");
  sql->add_flag("--force", arguments.sql.force, "Lets them go ahead even if rows would be lost");
  AddProjectOptions(*sql, arguments);
  sql->footer(
      "Examples:\n  weir sql \"SELECT * FROM revenue\"\n"
      "  weir sql \"SELECT * FROM quarantine(TABLE(orders))\"\n"
      "  weir sql --format csv \"SELECT * FROM read_files('data.json')\"");

  CLI::App* status = app.add_subcommand(
      "status", "Shows each table's release, freshness and quality; exits 1 if any is stale");
  status->add_flag("--json", arguments.json, "Prints the report as JSON");
  AddProjectOptions(*status, arguments);
}

/// The first signal asks for a clean stop. A second ends the process, which is safe too.
void StopOnSignals() {
  struct sigaction action{};
  action.sa_handler = [](int) { RequestCancel(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int Dispatch(const std::string& command, Arguments& arguments) {
  const std::unique_ptr<storage::Storage> storage = storage::OpenLocalStorage();
  pipeline::ProjectOptions& project = arguments.project;
  project.working_folder = std::filesystem::current_path();
  if (command == "init") return Init(*storage, project.working_folder, arguments.folder);
  if (!arguments.remote.empty()) {
    throw Error(codes::kUnsupported, {.cause = "weir does not support --remote",
                                      .remedy = "leave it out: `weir run` works on this machine"});
  }

  for (const std::string& setting : arguments.settings) {
    const std::size_t equals = setting.find('=');
    project.configuration[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  // First, so that Ctrl-C still ends a wait for input.
  if (arguments.sql.text == "-") arguments.sql.text = ReadStandardInput();
  StopOnSignals();
  if (command == "check") return Check(*storage, project, arguments.files, arguments.json);
  if (command == "sql") return Sql({*storage, LoadProjectIfAny(*storage, project)}, arguments.sql);
  const update::Workspace workspace(*storage, LoadProject(*storage, project));
  if (command == "status") return Status(workspace, arguments.json);
  if (command == "drift") return Drift(workspace, arguments.json);
  if (command == "connection test")
    return TestConnection(workspace, arguments.connection, arguments.json);
  if (command == "connection drop")
    return DropConnection(workspace, arguments.connection, arguments.update.force, arguments.json);
  if (command == "maintain") return Maintain(workspace, arguments.maintain, arguments.json);
  if (command == "rollback") return cli::Rollback(workspace, arguments.rollback, arguments.json);
  if (command == "backfill") arguments.update.repair = BackfillOf(arguments.table, arguments.where);
  if (command == "replay")
    arguments.update.repair = ReplayOf(workspace, project.working_folder, arguments.files);
  if (command == "dry-run" || command == "plan") arguments.update.dry_run = true;
  if (command == "plan") return Plan(workspace, arguments.update, arguments.json);
  if (command == "run" && arguments.continuous.value_or(workspace.project().continuous))
    return RunContinuously(*storage, workspace.project(), arguments.update, arguments.json);
  return Run(workspace, arguments.update, arguments.json);
}

int Main(int argc, char** argv) {
  CLI::App app("Runs declarative data pipelines, and publishes Delta Lake tables.", "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);
  app.formatter(std::make_shared<HelpFormatter>());
  Arguments arguments;
  AddCommands(app, arguments);
  app.footer("Start with `weir init`. Exit status: 0 done, 1 failed or refused, 2 wrong usage.");
  app.get_formatter()->enable_footer_formatting(false);

  if (argc > 1 && std::string_view(argv[1]) == "help") {
    const CLI::App* command = argc > 2 ? app.get_subcommand_no_throw(argv[2]) : nullptr;
    Print(command == nullptr ? app.help() : command->help(app.get_name()));
    return kDone;
  }
  if (argc > 1 && argv[1][0] != '-' && app.get_subcommand_no_throw(argv[1]) == nullptr) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    PrintToStderr("weir has no command '" + Printable(argv[1]) + "'; " +
                  DidYouMean(argv[1], names, "it has " + Join(names, ", ")) + "\n");
    return kWrongUsage;
  }
  if (argc == 1) {
    PrintToStderr(app.help());
    return kWrongUsage;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  std::vector<std::string> words;
  for (const CLI::App* level = &app; !level->get_subcommands().empty();) {
    level = level->get_subcommands().front();
    words.push_back(level->get_name());
  }
  return Dispatch(Join(words, " "), arguments);
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  try {
    return weir::cli::Main(argc, argv);
  } catch (const std::exception& failure) {
    const weir::Error error = weir::AsError(failure);
    weir::cli::PrintToStderr(error.Is(weir::codes::kCancelled) ? "Stopped." : error.what());
    weir::cli::PrintToStderr("\n");
    return weir::cli::kFailed;
  }
}
