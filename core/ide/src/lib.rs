//! Settings, the pipeline and answers for editors.
