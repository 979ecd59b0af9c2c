//! Programs to AMD GPU code objects and back.
