//! Warplift's contexts, streams, buffers and launches.
