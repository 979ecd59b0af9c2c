//! Control flow and the rules that check a program.
