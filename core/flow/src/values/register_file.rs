//! What each register holds at one point.

use std::rc::Rc;

use gcnls_isa::Register;

use super::terms::Value;
use crate::set::RegisterSet;

const PAGE: usize = 32;

/// The pages of the registers before `v256`, or of as many after them.
type Pages = [Rc<[Value; PAGE]>; Register::DIRECT / PAGE];
const _: () = assert!(Register::COUNT <= 2 * Register::DIRECT);

/// Copies share their pages until one is written, so a branch costs little and a merge skips what is still shared.
#[derive(Clone)]
pub(super) struct RegisterFile {
    low: Pages,
    /// `None` until a register from `v256` on is known.
    high: Option<Rc<Pages>>,
}

fn unknown_pages() -> Pages {
    let page = Rc::new([Value::UNKNOWN; PAGE]);
    std::array::from_fn(|_| page.clone())
}

impl RegisterFile {
    pub fn unknown() -> RegisterFile {
        RegisterFile { low: unknown_pages(), high: None }
    }

    #[inline]
    fn page(&self, register: Register) -> Option<&Rc<[Value; PAGE]>> {
        let page = register.index() / PAGE;
        self.low.get(page).or_else(|| self.high.as_ref()?.get(page - self.low.len()))
    }

    #[inline]
    pub fn get(&self, register: Register) -> Value {
        self.page(register).map_or(Value::UNKNOWN, |page| page[register.index() % PAGE])
    }

    #[inline]
    pub fn set(&mut self, register: Register, value: Value) {
        if self.get(register) != value {
            let (pages, index) = match register.index().checked_sub(Register::DIRECT) {
                None => (&mut self.low, register.index()),
                Some(index) => (self.high_pages(), index),
            };
            Rc::make_mut(&mut pages[index / PAGE])[index % PAGE] = value;
        }
    }

    #[inline(never)]
    fn high_pages(&mut self) -> &mut Pages {
        Rc::make_mut(self.high.get_or_insert_with(|| Rc::new(unknown_pages())))
    }

    pub fn forget(&mut self, registers: RegisterSet) {
        if registers == RegisterSet::ALL {
            *self = RegisterFile::unknown();
        } else {
            registers.iter().for_each(|register| self.set(register, Value::UNKNOWN));
        }
    }

    /// Those of `among` in which two files differ.
    pub fn differences(&self, other: &RegisterFile, among: &RegisterSet) -> Vec<Register> {
        let differs = |register: &Register| {
            let [own, others] = [self, other].map(|file| file.page(*register).map(Rc::as_ptr));
            own != others && self.get(*register) != other.get(*register)
        };
        among.iter().filter(differs).collect()
    }
}
