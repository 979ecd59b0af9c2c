//! `gcnls._native`, under the typed functions of `gcnls/__init__.py`. Settings come in and data goes out as JSON.
#![cfg(feature = "module")]

mod call;
mod findings;
#[cfg(target_os = "linux")]
mod memory;

use std::panic::{AssertUnwindSafe, catch_unwind};

use gcnls_present::{Refusal, STACK_SIZE, render};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(gcnls._errors, Error);
pyo3::import_exception!(gcnls._errors, InternalError);

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{call::Call, findings::Findings};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[cfg(target_os = "linux")]
    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::memory::keep_between_calls();
        Ok(())
    }
}

/// Does the work without the GIL and with enough stack, and makes an exception of a panic.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T, Refusal> + Send) -> PyResult<T> {
    /// What the interpreter may have used of a full stack, without a call paying for a new one.
    const SLACK: usize = 1 << 20;
    let guarded = || catch_unwind(AssertUnwindSafe(work));
    match py.detach(|| stacker::maybe_grow(STACK_SIZE - SLACK, STACK_SIZE, guarded)) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(refusal)) => Err(exception(refusal)),
        Err(panic) => {
            let reason = panic.downcast_ref::<String>().map(String::as_str);
            let reason = reason.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
            Err(InternalError::new_err(format!("gcnls has a bug; please report it with the input: {reason}")))
        }
    }
}

fn exception(refusal: Refusal) -> PyErr {
    match refusal {
        Refusal::Input(message) => Error::new_err(plain(&render::error(&message))),
        Refusal::Usage(message) => PyValueError::new_err(message),
    }
}

/// What the command line prints where there is no terminal, without the last line break.
fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled.trim_end()).to_string()
}
