#pragma once

#include <string>

#include "base/error.h"

namespace weir::pipeline {

/// The code of a source file, in which each line is where it is in the file.
struct Code {
  std::string text;
  bool is_python = false;
};

/// The cells of an .ipynb file, in the form of a notebook that was exported as source. Throws
/// kInvalidProject.
Code ReadNotebook(const SourceFile& file);

/// `text` with its lines such as `%pip install x`, which are no Python, marked as a notebook's.
std::string WithMagicsMarked(const std::string& text);

}  // namespace weir::pipeline
