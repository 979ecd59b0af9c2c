//! AMD GPU targets, registers and instruction tables.
