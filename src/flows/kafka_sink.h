#pragma once

#include "engine/engine.h"
#include "pipeline/project.h"
#include "python/program.h"

namespace weir::flows {

/// Throws unless the options of `sink` are right, and rows of `columns` can be records.
void CheckKafkaSink(const pipeline::Project& project, const python::Sink& sink,
                    const Schema& columns);

/// Returns once the brokers have acknowledged all rows. After an error, some may have been written.
void SendToKafka(const pipeline::Project& project, const python::Sink& sink, engine::Engine& engine,
                 const plan::PlanPtr& rows);

/// The same, for `df.write.format("kafka")` in a sink's function.
void WriteToKafka(const pipeline::Project& project, const sql::WriteTarget& target,
                  engine::Engine& engine, const plan::PlanPtr& rows);

}  // namespace weir::flows
