//! Warplift under the package name that cuda-oxide programs depend on.
