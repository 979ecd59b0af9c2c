//! What each register holds at one point.

use std::rc::Rc;

use gcnls_isa::Register;

use super::terms::Value;
use crate::set::RegisterSet;

const PAGE: usize = 32;

/// Copies share their pages until one is written, so a branch costs little and a merge skips what is still shared.
#[derive(Clone)]
pub(super) struct RegisterFile([Rc<[Value; PAGE]>; Register::COUNT / PAGE]);

impl RegisterFile {
    pub fn unknown() -> RegisterFile {
        let page = Rc::new([Value::UNKNOWN; PAGE]);
        RegisterFile(std::array::from_fn(|_| page.clone()))
    }

    #[inline]
    pub fn get(&self, register: Register) -> Value {
        self.0[register.index() / PAGE][register.index() % PAGE]
    }

    #[inline]
    pub fn set(&mut self, register: Register, value: Value) {
        if self.get(register) != value {
            Rc::make_mut(&mut self.0[register.index() / PAGE])[register.index() % PAGE] = value;
        }
    }

    pub fn forget(&mut self, registers: RegisterSet) {
        if registers == RegisterSet::ALL {
            *self = RegisterFile::unknown();
        } else {
            registers.iter().for_each(|register| self.set(register, Value::UNKNOWN));
        }
    }

    /// Those of `among` in which two files differ.
    pub fn differences(&self, other: &RegisterFile, among: RegisterSet) -> Vec<Register> {
        let differs = |register: &Register| {
            let page = register.index() / PAGE;
            !Rc::ptr_eq(&self.0[page], &other.0[page]) && self.get(*register) != other.get(*register)
        };
        among.iter().filter(differs).collect()
    }
}
