//! AMD GPU assembly text to a flat program.
