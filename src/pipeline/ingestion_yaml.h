#pragma once

#include "pipeline/project.h"
#include "pipeline/yaml_reader.h"

namespace weir::pipeline {

/// Reads the key `connections`. Requires that the project has its folder.
void ReadConnections(const YamlReader& yaml, const YAML::Node& node, Project& project);

/// Reads the key `ingestion_definition`. Requires that all the project's other keys are read.
Ingestion ReadIngestion(const YamlReader& yaml, const YAML::Node& node, const Project& project);

}  // namespace weir::pipeline
